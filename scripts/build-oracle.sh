# Sourced after environment.sh. It installs a JDK 8 and Oozie's jars, and compiles the oracle.
ORACLE_WORK=$(realpath -m "${ORACLE_WORK:-${XDG_CACHE_HOME:-$HOME/.cache}/airflow-oozie-oracle}")
export ORACLE_WORK ORACLE_JAVA=${ORACLE_JAVA:-$ORACLE_WORK/jdk8}
unset HADOOP_USER_NAME
mkdir -p "$ORACLE_WORK"

[[ -x $ORACLE_JAVA/bin/javac ]] || conda_forge "$ORACLE_WORK/jdk8" openjdk=8
export PATH="$PATH:$ORACLE_WORK/maven/bin"
command -v mvn >/dev/null || conda_forge "$ORACLE_WORK/maven" maven

# Fills a folder with a pom's jars. The pom's copy there marks it as complete.
collect_jars() {
  local pom=$1 folder=$ORACLE_WORK/$2
  cmp -s "$pom" "$folder/pom.xml" && return
  rm -rf "$folder"
  mkdir "$folder"
  cp "$pom" "$folder/partial.xml"
  mvn -B -q -f "$folder/partial.xml" dependency:copy-dependencies -DincludeScope=runtime \
    -DoutputDirectory="$folder"
  mv "$folder/partial.xml" "$folder/pom.xml"
}
collect_jars conformance/oracle/pom.xml lib
# These repeat classes of other jars.
rm -f "$ORACLE_WORK"/lib/{jcl-over-slf4j-*,servlet-api-2.5.jar}

# HDFS does not start without these folders.
mkdir -p "$ORACLE_WORK"/classes/webapps/{hdfs,datanode,static}
"$ORACLE_JAVA/bin/javac" -nowarn -proc:none -cp "$ORACLE_WORK/lib/*" -d "$ORACLE_WORK/classes" \
  conformance/oracle/src/*.java
