"""Hadoop's and Sqoop's settings. Each is honoured, known to change no result, or not built in."""

import re
from collections.abc import Iterable

from airflow_oozie.sqoop import compression
from airflow_oozie.sqoop.command import UNKNOWN, SqoopCommand
from airflow_oozie.sqoop.errors import SqoopError, Unsupported

RECURSIVE = ("mapreduce.input.fileinputformat.input.dir.recursive", "mapred.input.dir.recursive")
_COMPRESS = ("mapreduce.output.fileoutputformat.compress", "mapred.output.compress")
_CODEC = ("mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec")
_BASENAME = "mapreduce.output.basename"
_MARKS_SUCCESS = "mapreduce.fileoutputcommitter.marksuccessfuljobs"
_HONOURED = (*RECURSIVE, *_COMPRESS, *_CODEC, _BASENAME, _MARKS_SUCCESS)
_DEFAULTS = {"sqoop.bigdecimal.format.string": "true"}
# These size, place or tune the job, and leave its files and rows as they are.
_WITHOUT_EFFECT = re.compile(
    r"(oozie\.launcher\.)?(mapreduce|mapred)\.("
    r".*(queue.*|memory.*|vcores|java\.opts|timeout|speculative.*|attempts|priority|log\.level)"
    r"|job\.(name|tags|acl-.*|user\.classpath\.first|classloader|ubertask\..*|running\..*)"
    r"|user\.classpath\.first|task\.io\.sort\..*|map\.output\.compress.*|compress\.map\.output"
    r"|input\.fileinputformat\.(split\..*|list-status\..*)|(min|max)\.split\.size"
    r"|output\.(fileoutputformat\.compress|compression)\.type"
    r"|fileoutputcommitter\.(algorithm\.version|task\.cleanup\.enabled))"
    r"|yarn\..*|oozie\..*|fs\.permissions\.umask-mode|dfs\.(replication|block\.?size)"
    r"|sqoop\.export\.(records\.per\.statement|statements\.per\.transaction)"
    r"|sqoop\.mysql\.export\.(checkpoint\.bytes|sleep\.ms)|oraoop\.disabled"
    r"|org\.apache\.sqoop\.splitter\.allow_text_splitter"
)
_READ_BY_SQOOP = re.compile(
    r"(sqoop|oraoop|org\.apache\.sqoop|avro|textinputformat|mapreduce\.(output|input|jdbc)"
    r"|mapred\.(output|input|jdbc)|mapreduce\.fileoutputcommitter)\..*|split\.limit"
)
# The JVM's zone decides every time that is read, and its encoding some text.
_JVM_SETTING = re.compile(
    r"-Duser\.timezone=(?!(Etc/)?(UTC|GMT)(\s|$))|-Dfile\.encoding=(?!(?i:utf-?8))"
)
_CODECS_OF = {
    "as-parquetfile": ("snappy", "gzip", "deflate"),
    "as-avrodatafile": ("snappy", "deflate", "bzip2", "none"),
}


def refuse_what_is_not_built_in(command: SqoopCommand) -> None:
    """An action's configuration also holds settings for other programs, which `-D` does not."""
    for name, value in command.settings.items():
        if UNKNOWN in name or name in _HONOURED or _DEFAULTS.get(name) == value.lower():
            continue
        is_for_tasks = re.fullmatch(r"(mapreduce|mapred)\.(map|child)\.java\.opts", name)
        if is_for_tasks and _JVM_SETTING.search(value):
            raise Unsupported(f"the time zone or encoding in `{name}`")
        is_ours = name in command.defined or _READ_BY_SQOOP.fullmatch(name)
        if is_ours and not _WITHOUT_EFFECT.fullmatch(name):
            raise Unsupported(f"the setting `{name}`")
    if command.tool == "import":
        _check_output(command)


def _check_output(command: SqoopCommand) -> None:
    chosen = codec(command)
    for option, codecs in _CODECS_OF.items():
        if option in command and chosen and chosen not in codecs and UNKNOWN not in chosen:
            raise Unsupported(f"`--{option}` compressed with {chosen}")
    name = basename(command)
    is_appended = "append" in command or command.get("incremental") == "append"
    if "as-parquetfile" in command and name != "part":
        raise Unsupported(f"`{_BASENAME}` with `--as-parquetfile`")
    if is_appended and not name.startswith(("part", UNKNOWN)):
        # Sqoop's append took only the files that begin so, and deleted the rest.
        raise Unsupported(f"appending parts whose `{_BASENAME}` does not begin with `part`")
    if re.search("[/:]|^[_.]", name):
        raise Unsupported(f"a `{_BASENAME}` that is a path, or a hidden file's name")


def basename(command: SqoopCommand) -> str:
    return command.settings.get(_BASENAME) or "part"


def marks_success(command: SqoopCommand) -> bool:
    return command.settings.get(_MARKS_SUCCESS, "").strip().lower() != "false"


def codec(command: SqoopCommand) -> str | None:
    """The compression of an import's parts, if any is asked for."""
    if given := command.get("compression-codec"):
        return given if UNKNOWN in given else compression.codec_name(given)
    if "as-parquetfile" in command:
        return None
    if "as-avrodatafile" in command:
        return "deflate" if "compress" in command or command.is_set(*_COMPRESS) else None
    if "compress" in command:
        return "gzip"
    return configured_codec(command)


def configured_codec(command: SqoopCommand) -> str | None:
    """The compression that Hadoop's settings ask for. Sqoop's merge knew of no other."""
    if not command.is_set(*_COMPRESS):
        return None
    configured = _first(command, _CODEC) or "DefaultCodec"
    if UNKNOWN in configured:
        return configured
    if not configured.endswith("Codec"):
        raise SqoopError(f"`{_CODEC[0]}` must name a class, and `{configured}` is none.")
    return compression.codec_name(configured)


def _first(command: SqoopCommand, names: Iterable[str]) -> str | None:
    return next(filter(None, map(command.settings.get, names)), None)
