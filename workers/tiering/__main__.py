from boxmaker.bxcore.process.worker import run
from boxmaker.workers.tiering.worker import TieringWorker

run(TieringWorker)
