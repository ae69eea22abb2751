FROM apache/airflow:3.3.2
COPY --chown=airflow:root pyproject.toml README.md LICENSE /tmp/source/
COPY --chown=airflow:root airflow_oozie /tmp/source/airflow_oozie
COPY --chown=airflow:root dags /tmp/source/dags
COPY --chown=airflow:root docs /tmp/source/docs
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/tmp/source[azure]"
