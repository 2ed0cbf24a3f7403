from boxmaker.bxcore.worker import run
from boxmaker.workers.memory.worker import MemoryWorker

run(MemoryWorker)
