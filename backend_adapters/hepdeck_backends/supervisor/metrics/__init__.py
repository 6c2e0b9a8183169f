"""The supervisor's store of the last hour's samples and tasks, from which it answers the live panels."""
