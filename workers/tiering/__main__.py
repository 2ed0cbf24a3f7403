from boxmaker.bxcore.worker import run
from boxmaker.workers.tiering.worker import TieringWorker

run(TieringWorker)
