import psutil


def is_running(pid):
    """An orphan stays a zombie where nothing reaps it, as in a container."""
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
