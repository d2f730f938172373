from motelite.interpreter.task import plan_memory

place = plan_memory
