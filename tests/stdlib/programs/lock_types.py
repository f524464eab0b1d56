"""Locks have the types, texts and limits of the built-in ones."""

import _thread
import copy
import threading
import weakref

lock, rlock = threading.Lock(), threading.RLock()
print(isinstance(lock, _thread.LockType), isinstance(rlock, _thread.RLock))
for each in lock, rlock:
    print(repr(each).split()[:2], weakref.ref(each)() is each)
    with each as entered:
        print(entered, repr(each).split()[:2])
    try:
        copy.deepcopy(each)
    except TypeError as error:
        print(error)
    try:
        each.label = "mine"
    except AttributeError:
        print("no attributes")
