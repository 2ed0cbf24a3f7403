from boxmaker.bxcore.worker import run
from boxmaker.workers.honcho_sync.worker import SyncWorker

run(SyncWorker)
