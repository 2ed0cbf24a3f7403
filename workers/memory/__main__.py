from boxmaker.bxcore.process.worker import run
from boxmaker.workers.memory.worker import MemoryWorker

run(MemoryWorker)
