"""From the arguments of a constructor to an opened dataset."""
