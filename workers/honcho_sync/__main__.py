from boxmaker.bxcore.process.worker import run
from boxmaker.workers.honcho_sync.worker import SyncWorker

run(SyncWorker)
