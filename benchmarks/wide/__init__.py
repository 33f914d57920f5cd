"""Every public call, through every interface, at three sizes, on data that the other cases do not use."""
