import json
import math
from contextlib import closing

from mammolens.result import Result
from mammolens.service.node.ledger import Ledger, released_lines


def test_failed_view_stays_in_the_tables_until_its_second_copy_is_there(tmp_path):
    def statuses():
        return [json.loads(line)["status"] for line in released_lines(tmp_path)]

    with closing(Ledger(tmp_path, create=True)) as ledger:
        for result, before in (Result("a", "error"), []), (Result("b", "ok", masses=()), ["error"]):
            assert ledger.admit("1.2", "1.2.3", result.source, (), send=False)
            ledger.record([(ledger.unanalysed(1)[0], result, ())])
            assert statuses() == before
            ledger.release(math.inf)
            assert statuses() == [result.status]
