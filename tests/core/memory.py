import tracemalloc


def peak_bytes(function, *arguments, **options):
    """The most that Python and NumPy allocate at one time during the call."""
    tracemalloc.start()
    try:
        function(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
