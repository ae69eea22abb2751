"""The model of a workflow and of how Oozie ran one, free of both XML and Airflow."""
