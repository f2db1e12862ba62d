-- name: job_lag
SELECT coalesce(extract(epoch FROM now() - min(due_at)), 0)::float8 FROM turnkeep.jobs WHERE due_at <= now();
