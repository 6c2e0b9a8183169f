#!/bin/sh
# Both services. Whether the job is a mapper or the reducer follows from the folder of its input.
exec python -P -m hepdeck_backends.oscar.service
