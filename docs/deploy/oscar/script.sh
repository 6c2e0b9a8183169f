#!/bin/sh
# Both services run this script. The folder of a job's input decides whether it is a mapper or the reducer.
exec python -P -m hepdeck_backends.oscar.service
