#!/bin/sh
# The name of a job's input decides whether the job is a mapper or the reducer.
exec python -P -m hepdeck_backends.oscar.service
