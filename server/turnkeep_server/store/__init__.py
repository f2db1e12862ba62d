"""PostgreSQL: statements, migrations, batching, encryption and the private cluster."""
