"""The behaviour of each action type, apart from Airflow and from any backend."""
