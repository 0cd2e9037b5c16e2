"""Runs CPython's own tests, and reports them as Go's tests do.

    cpython.py list MODULE...   prints the names of their tests
    cpython.py run              runs those that the file `picked` names
"""
import os
import sys
import unittest


def cases(suite):
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from cases(member)
        else:
            yield member


def load(module):
    tests = unittest.defaultTestLoader.loadTestsFromName("test." + module)
    return {f"{module}:{type(case).__name__}.{case.id().split('.')[-1]}": case for case in cases(tests)}


class Reporter(unittest.TestResult):
    def __init__(self, names):
        super().__init__()
        self.names = names
        self.before = (0, 0)

    def tally(self):
        return len(self.failures) + len(self.errors), len(self.skipped)

    def startTest(self, test):
        super().startTest(test)
        self.before = self.tally()

    def stopTest(self, test):
        super().stopTest(test)
        failed, skipped = (now > before for now, before in zip(self.tally(), self.before))
        outcome = "FAIL" if failed else "SKIP" if skipped else "PASS"
        why = "".join(text for case, text in self.failures + self.errors
                      if getattr(case, "test_case", case) is test)
        os.write(1, f"\n{why}--- {outcome}: {self.names[id(test)]}\n".encode())


def run():
    with open("picked") as file:
        picked = file.read().split()
    for module in dict.fromkeys(name.split(":")[0] for name in picked):
        tests = {name: case for name, case in load(module).items() if name in picked}
        names = {id(case): name for name, case in tests.items()}
        unittest.TestSuite(tests.values()).run(Reporter(names))


if __name__ == "__main__":
    if sys.argv[1] == "list":
        print(*(name for module in sys.argv[2:] for name in load(module)), sep="\n")
    else:
        run()
