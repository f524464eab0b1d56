"""map submits every call at once, and raises an error only when its place is reached."""

from concurrent.futures import ThreadPoolExecutor


def numbers():
    for number in 4, 2, 0, 1:
        print("drawn", number)
        yield number


with ThreadPoolExecutor(2) as pool:
    results = pool.map(lambda number: 8 // number, numbers())
    print("submitted")
    try:
        for result in results:
            print(result)
    except ZeroDivisionError:
        print("failed, and then", list(results))
