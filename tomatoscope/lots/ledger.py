"""A season's lots in one SQLite file.

Each lot is added in one transaction, so a kill loses at most that lot, and a second writer waits its turn. The file
keeps SQLite's default journal, which leaves it a single file between writes.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, fields
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hf_models.tqvg.grading import GRADES

from ..tasks import GRADE, SORT
from .reports.folder import SUMMARY

if TYPE_CHECKING:
    from .lot import Lot

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"TOMA")
WAIT_SECONDS = 60  # for another writer
SCHEMA = (
    """CREATE TABLE lots (
        number INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, grower TEXT NOT NULL, delivery TEXT NOT NULL,
        variety TEXT NOT NULL, task TEXT NOT NULL, model TEXT NOT NULL, specification TEXT NOT NULL, verdict TEXT,
        partial INTEGER NOT NULL, rechecked INTEGER NOT NULL, photos INTEGER NOT NULL, objects INTEGER NOT NULL,
        delivery_kg REAL, payment REAL, currency TEXT NOT NULL, counts TEXT NOT NULL,
        id TEXT NOT NULL UNIQUE, delivery_key TEXT)""",
    "CREATE INDEX lots_by_delivery ON lots (delivery_key)",
    "CREATE TABLE summaries (number INTEGER PRIMARY KEY REFERENCES lots, json TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)

Summary = dict[str, Any]  # the content of a lot.json


def money(amount: float, currency: str) -> str:
    return f"{amount:,.2f} {currency}".strip()


@dataclass
class Entry:
    """A lot as the ledger lists it.

    Args:
        time: ISO 8601, in the time zone of the delivery.
        rechecked: A later lot is of the same delivery, and counts in its place.
        counts: The objects of each class and grade.
    """

    number: int
    time: str
    grower: str
    delivery: str
    variety: str
    task: str
    model: str
    specification: str
    verdict: str | None
    partial: bool
    rechecked: bool
    photos: int
    objects: int
    delivery_kg: float | None
    payment: float | None
    currency: str
    counts: dict[str, int]

    @property
    def week(self) -> str:
        year, week, _ = date.fromisoformat(self.time[:10]).isocalendar()
        return f"{year}-W{week:02}"

    @property
    def minute(self) -> str:
        return f"{datetime.fromisoformat(self.time):%Y-%m-%d %H:%M}"

    @property
    def paid(self) -> str:
        return "" if self.payment is None else money(self.payment, self.currency)

    @property
    def status(self) -> str:
        notes = [note for note, holds in (("partial", self.partial), ("rechecked", self.rechecked)) if holds]
        return ", ".join([self.verdict or "no limits", *notes])


COLUMNS = [field.name for field in fields(Entry)]


def _entry_of(summary: Summary) -> Entry:
    payment = summary.get("payment") or {}
    counts = {str(share["name"]): int(share["count"]) for share in summary["shares"]}
    return Entry(
        number=0,
        time=datetime.fromisoformat(summary["time"]).isoformat(),
        **{key: summary.get(key, "") for key in ("grower", "delivery", "variety", "task", "model")},
        specification=summary.get("specification", {}).get("name", ""),
        verdict=summary["verdict"],
        partial=summary.get("partial", False),
        rechecked=False,
        photos=int(summary["photos"]),
        objects=int(summary["objects"]),
        delivery_kg=summary.get("delivery_kg"),
        payment=payment.get("total"),
        currency=payment.get("currency", ""),
        counts=counts,
    )


def _delivery_key(entry: Entry, fingerprint: str | None) -> str | None:
    """What two checks of one delivery share: the job, grower and day, and its name or else its very photos."""
    identity = entry.delivery.casefold() or fingerprint
    return json.dumps([entry.task, entry.grower.casefold(), entry.time[:10], identity]) if identity else None


def _stored_summary(path: Path) -> Summary:
    """A lot.json of any version. The first names no time, job or id, so they come from the file and its shares."""
    content, written = path.read_bytes(), datetime.fromtimestamp(int(path.stat().st_mtime)).astimezone()
    summary = json.loads(content)
    if "format_version" in summary:
        return dict(summary)
    totals = [share["total"] for share in summary["shares"]]
    graded = set(GRADES) <= {share["name"] for share in summary["shares"]}
    return dict(summary) | {
        "id": hashlib.sha256(content + written.isoformat().encode()).hexdigest(),
        "time": written.isoformat(),
        "task": (GRADE if graded else SORT).name,
        "objects": max(totals),
    }


class Ledger:
    """The file is made if it is not there, unless `create` is false."""

    def __init__(self, path: str | Path, create: bool = True) -> None:
        self.path = Path(path).absolute()
        if not self.path.exists():
            if not create:
                raise ValueError(f"There is no ledger {path}. `--ledger` on `sort` or `grade` starts one.")
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            is_empty = self._is_empty(database)
        if is_empty:
            with self._transaction(writing=True) as database:
                for statement in SCHEMA if self._is_empty(database) else ():  # another writer may have been first
                    database.execute(statement)

    @contextmanager
    def _transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)) as database, database:
                database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield database
        except sqlite3.Error as error:
            raise ValueError(f"The ledger {self.path.name} cannot be used: {error}.") from None

    def _is_empty(self, database: sqlite3.Connection) -> bool:
        """Refuses another program's database, and a later version's ledger."""
        application, version, tables = database.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_master)"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise ValueError(f"{self.path.name} is another program's database, not a ledger.")
        if version > SCHEMA_VERSION:
            raise ValueError(f"The ledger {self.path.name} is from a later version of Tomatoscope. Upgrade to use it.")
        return not tables

    def add(self, lot: "Lot") -> int:
        """Returns the lot's number. A lot that is there already is not added again."""
        summary = lot.to_dict()
        return self._add(_entry_of(summary), summary)

    def add_folder(self, folder: str | Path) -> int:
        """Adds a lot that was written to a folder."""
        path = Path(folder) / SUMMARY
        try:
            summary = _stored_summary(path)
            return self._add(_entry_of(summary), summary)
        except (OSError, LookupError, TypeError, AttributeError, RecursionError, UnicodeError, json.JSONDecodeError):
            raise ValueError(f"{folder} is not a lot's folder: it has no readable {SUMMARY}.") from None

    def _add(self, entry: Entry, summary: Summary) -> int:
        key = _delivery_key(entry, summary.get("fingerprint"))
        values = [None, *astuple(entry)[1:-1], json.dumps(entry.counts), summary["id"], key]
        with self._transaction(writing=True) as database:
            if known := database.execute("SELECT number FROM lots WHERE id = ?", [summary["id"]]).fetchone():
                return int(known[0])
            places = ", ".join("?" * len(values))
            insertion = f"INSERT INTO lots ({', '.join(COLUMNS)}, id, delivery_key) VALUES ({places})"
            number = database.execute(insertion, values).lastrowid
            database.execute("INSERT INTO summaries VALUES (?, ?)", [number, json.dumps(summary)])
            _mark_rechecked(database, key)
        assert number is not None
        return number

    def remove(self, number: int) -> None:
        with self._transaction(writing=True) as database:
            (key,) = _one(database, "SELECT delivery_key FROM lots WHERE number = ?", number)
            database.execute("DELETE FROM summaries WHERE number = ?", [number])
            database.execute("DELETE FROM lots WHERE number = ?", [number])
            _mark_rechecked(database, key)

    def summary(self, number: int) -> Summary:
        """The lot's whole lot.json."""
        with self._transaction() as database:
            return dict(json.loads(_one(database, "SELECT json FROM summaries WHERE number = ?", number)[0]))

    def lots(
        self,
        *,
        grower: str | None = None,
        variety: str | None = None,
        verdict: str | None = None,
        task: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> list[Entry]:
        """The newest first. Names match in any case, and both days are included."""
        tests = {
            "casefold(grower) = casefold(?)": grower,
            "casefold(variety) = casefold(?)": variety,
            "verdict = ?": verdict,
            "task = ?": task,
            "substr(time, 1, 10) >= ?": since and f"{since:%Y-%m-%d}",
            "substr(time, 1, 10) <= ?": until and f"{until:%Y-%m-%d}",
        }
        given = {test: value for test, value in tests.items() if value}
        where = " AND ".join(given) or "1"
        query = f"SELECT {', '.join(COLUMNS)} FROM lots WHERE {where} ORDER BY julianday(time) DESC, number DESC"
        with self._transaction() as database:
            database.create_function("casefold", 1, lambda text: text.strip().casefold(), deterministic=True)
            found = database.execute(query, list(given.values())).fetchall()
        return [_listed(*row) for row in found]


def _listed(*row: Any) -> Entry:
    entry = Entry(*row)
    entry.partial, entry.rechecked, entry.counts = bool(entry.partial), bool(entry.rechecked), json.loads(row[-1])
    return entry


def _one(database: sqlite3.Connection, query: str, number: int) -> tuple[Any, ...]:
    row = database.execute(query, [str(number)]).fetchone()
    if row is None:
        raise ValueError(f"The ledger has no lot {number}.")
    return tuple(row)


def _mark_rechecked(database: sqlite3.Connection, key: str | None) -> None:
    """Of the checks of one delivery, the last whole one counts."""
    last = "SELECT coalesce(max(number), 0) FROM lots WHERE delivery_key = :key AND NOT partial"
    database.execute(f"UPDATE lots SET rechecked = number < ({last}) WHERE delivery_key = :key", {"key": key})
