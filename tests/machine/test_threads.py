import asyncio
import threading

from covey.common.threads import USUAL_THREADS, in_thread


async def test_work_that_hangs_never_keeps_other_work_from_a_thread():
    released = threading.Event()
    hung = [asyncio.create_task(in_thread(released.wait)) for _ in range(3 * USUAL_THREADS)]
    await asyncio.sleep(0)
    assert await in_thread(sum, [1, 2]) == 3
    assert not any(task.done() for task in hung)
    released.set()
    assert all(await asyncio.gather(*hung))
