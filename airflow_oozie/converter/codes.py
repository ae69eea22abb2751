"""Problems in jobs, their settings and their workflows."""

from airflow_oozie.core.diagnostics import Code

BAD_SETTINGS = Code(
    "bad-settings",
    "error",
    "The settings file or `oozie-site.xml` has an unknown key or an impossible value.",
    "Correct the entry.",
)
NOT_REWRITTEN = Code(
    "not-rewritten",
    "warning",
    "The settings move the job to another address or path, and cannot reach this use of the old.",
    "Pass the address to the script as a parameter.",
)
NOT_HONOURED = Code(
    "not-honoured",
    "error",
    "The settings replace a type of action with a target that cannot do all that an action asks.",
    "Change the action, list the option under the target's `ignore`, or `keep` the type for the "
    "job's folder.",
)
SPARK_REJECTS = Code(
    "spark-rejects",
    "warning",
    "Spark's parser rejects a statement of a Hive action. Only `check` reports this, and only with "
    "the `spark` extra.",
    "Rewrite the statement before the action moves to Spark SQL. If it stays on Hive, `silence` "
    "this warning.",
)
NO_APPLICATION = Code(
    "no-application",
    "error",
    "A path holds no Oozie application, or a job names none or several.",
    "Set exactly one of `oozie.wf.application.path`, `oozie.coord.application.path` and "
    "`oozie.bundle.application.path`.",
    "E0302",
)
DEFINITION_NOT_FOUND = Code(
    "definition-not-found",
    "error",
    "A definition that a job names has no local copy.",
    "Copy it beside the file that names it, or map its path under `paths` in the settings.",
)
AMBIGUOUS_DEFINITION = Code(
    "ambiguous-definition",
    "error",
    "Two local files could each be the definition that a path names.",
    "Correct the path, or map it under `paths` in the settings.",
)
DUPLICATE_DAG_ID = Code(
    "duplicate-dag-id",
    "error",
    "Two jobs would have one DAG id.",
    "Give one of them a `dag_id` in the settings.",
)
WRONG_ROOT = Code(
    "wrong-root",
    "error",
    "The root element, or its namespace, is not that of the expected kind of definition.",
    "Correct the root element and its `xmlns`.",
    "E0701",
)
NO_USER = Code(
    "no-user",
    "error",
    "The job refers to `user.name`, which Oozie took from whoever submitted it.",
    "Set `user.name` in the properties, in the settings or with -D.",
)
NO_USER_TO_RUN_AS = Code(
    "no-user-to-run-as",
    "warning",
    "The job has no `user.name`. Outside the sandbox, an action that acts as the user fails it.",
    "Set `user.name` in the properties, in the settings or with -D.",
)
CIRCULAR_PROPERTY = Code(
    "circular-property",
    "error",
    "A property refers to itself, directly or through others.",
    "Break the circle.",
    "E0803",
)
RESERVED_PROPERTY = Code(
    "reserved-property",
    "error",
    "A property is named like one of Oozie's constants.",
    "Rename the property.",
    "E0803",
)
UNSUPPORTED_PROPERTY = Code(
    "unsupported-property",
    "error",
    "An `oozie.*` property asks for something that cannot be done here.",
    "See docs/reference/properties.md for what to do instead.",
)
PROPERTY_WITHOUT_EFFECT = Code(
    "property-without-effect",
    "warning",
    "An `oozie.*` property tuned a part of Oozie that does not exist here, such as its launcher.",
    "Nothing needs to change. docs/reference/properties.md says what takes its place.",
)
FEWER_NOTIFICATIONS = Code(
    "fewer-notifications",
    "warning",
    "Tasks call notification URLs, so none is called when a job is suspended or killed by hand.",
    "Have the listener also poll the job's status, if it must learn of those.",
)
MISSING_PARAMETER = Code(
    "missing-parameter",
    "error",
    "A `<parameters>` entry has neither a default nor a value.",
    "Give it a value in the properties, in the settings or with -D.",
    "E0738",
)
UNDEFINED_AT_SUBMISSION = Code(
    "undefined-at-submission",
    "error",
    "A name or retry setting, which Oozie evaluated at submission, cannot be evaluated.",
    "Define the property, or correct the expression.",
    "E0803",
)
UNDEFINED_PROPERTY = Code(
    "undefined-property",
    "warning",
    "An expression uses a property that has no value. As in Oozie, evaluating it fails the job.",
    "Give it a value in the properties, in the settings or with -D. An empty value counts as none.",
)
BAD_EXPRESSION = Code(
    "bad-expression",
    "warning",
    "An expression cannot be parsed, or calls an unknown function. As in Oozie, entering its node "
    "fails the job.",
    "Correct the expression.",
)
UNSUPPORTED_EXPRESSION = Code(
    "unsupported-expression",
    "error",
    "An expression uses EL 3.0's lambdas, lists, maps, `;` or method calls, or nests too deeply.",
    "Rewrite it in JSP 2.0 syntax.",
)
UNKNOWN_ACTION = Code(
    "unknown-action",
    "error",
    "An action's type is neither Oozie's nor registered by the site.",
    "Correct its tag and `xmlns`, or register the type (docs/guides/extending.md).",
    "E0701",
)
NO_CLUSTER = Code(
    "no-cluster",
    "error",
    "An action has no name node or resource manager.",
    "Add it to the action, to `<global>`, or as a default in `oozie-site.xml`.",
    "E0701",
)
ILLEGAL_NAME = Code(
    "illegal-name",
    "error",
    "A node's name has a character that Oozie forbids.",
    "Use letters, digits, `_` and `-`, and begin with a letter or `_`.",
    "E0701",
)
LONG_NAME = Code(
    "long-name", "error", "A node's name is over 128 characters.", "Shorten it.", "E0724"
)
DUPLICATE_NODE = Code("duplicate-node", "error", "Two nodes have one name.", "Rename one.", "E0705")
SELF_TRANSITION = Code(
    "self-transition",
    "error",
    "A node leads to itself.",
    "To try an action again, use `retry-max`.",
    "E0706",
)
CYCLE = Code(
    "cycle",
    "error",
    "The transitions form a cycle.",
    "Break it. A workflow can loop by calling itself as a sub-workflow.",
    "E0707",
)
UNKNOWN_TRANSITION = Code(
    "unknown-transition",
    "error",
    "A transition leads to a node that does not exist.",
    "Name an existing node.",
    "E0708",
)
UNPAIRED_FORK = Code(
    "unpaired-fork",
    "error",
    "Forks and joins do not pair up.",
    "Lead all the paths of each fork to one join of its own.",
    "E0730",
)
END_INSIDE_FORK = Code(
    "end-inside-fork",
    "error",
    "A transition inside a fork leads to `end`.",
    "Lead it to the join.",
    "E0737",
)
NODE_RUNS_TWICE = Code(
    "node-runs-twice",
    "error",
    "Two ok paths that can both be taken lead to one node.",
    "Lead them to a join first.",
    "E0743",
)
REPEATED_PATH = Code(
    "repeated-path", "error", "A fork lists one path twice.", "Remove the repeat.", "E0744"
)
SHARED_JOIN = Code(
    "shared-join", "error", "One join closes two forks.", "Give each fork its own join.", "E0758"
)
UNREACHABLE_NODE = Code(
    "unreachable-node",
    "warning",
    "No transition leads to a node, so it never runs and gets no task.",
    "Remove it, or lead a transition to it.",
)
LONG_DEFINITION = Code(
    "long-definition",
    "warning",
    "The definition is longer than the Oozie server allowed.",
    "Nothing needs to change for Airflow.",
)
FILE_NOT_LOCAL = Code(
    "file-not-local",
    "warning",
    "A script, other file or sub-workflow is not deployed, so it is read from storage when needed.",
    "Copy it into the application's folder, or make sure that it is in storage.",
)
CHILD_REFUSED = Code(
    "child-refused",
    "warning",
    "Oozie would refuse a sub-workflow when it is called, so the call takes its error transition.",
    "Correct the sub-workflow.",
)
RANDOM_ARGUMENT = Code(
    "random-argument",
    "warning",
    "An argument looks random, so it is treated as a secret.",
    "If it is none, list it under `secrets: show` in the settings.",
)
OUTPUT_EDITED = Code(
    "output-edited",
    "error",
    "`convert` found a file in its way that someone has edited.",
    "Move the file away, or pass --force to overwrite it.",
)
FILE_WITHHELD = Code(
    "file-withheld",
    "warning",
    "`convert` did not copy a file, because it holds a password or a key.",
    "Make sure that it is in storage, or deploy it over its pointer in `oozie_files`.",
)
WORKFLOW_REPEATED = Code(
    "workflow-repeated",
    "warning",
    "A DAG file from an earlier `convert` holds a workflow that is now a shared module too.",
    "Convert that job again, or have it import the module.",
)
BAD_DAG_FILE = Code(
    "bad-dag-file",
    "error",
    "A converted DAG file raised an exception when it was run.",
    "Correct the file. Airflow cannot import it either.",
)
