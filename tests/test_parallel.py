import itertools
import time

from crnn.parallel import map_in_threads


def test_results_keep_their_order_and_endless_input_is_not_read_ahead():
    def work(number):
        time.sleep(0.002 * (number % 3))
        return -number

    numbers = itertools.count()
    results = map_in_threads(work, numbers, threads=3, chunk=2)
    assert list(itertools.islice(results, 20)) == [-number for number in range(20)]
    results.close()
    assert next(numbers) < 40
