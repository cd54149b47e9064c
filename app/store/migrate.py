"""Bring the database up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import DBAPIError

from app.settings import Settings
from app.store.database import Database, patiently, reason, serialize
from gerdq_core.errors import GerdqError

_APP = Path(__file__).parent.parent
# A wheel carries the scripts inside the package; a checkout has them beside it.
_SCRIPTS = _APP / "migrations" if (_APP / "migrations").is_dir() else _APP.parent / "migrations"
_WAIT_SECONDS = 15


def migrate() -> None:
    """Migrate the database that the environment names."""
    open_database(Settings.load()).engine.dispose()


def open_database(settings: Settings) -> Database:
    """The database, migrated. Any number of processes may call this at once."""
    try:
        db = Database(settings)
        patiently(lambda: _upgrade(db), _WAIT_SECONDS)
    except (DBAPIError, OSError, ValueError) as error:
        setting = "GERDQ_DATABASE_URL" if settings.database_url else "GERDQ_DATA_DIR"
        raise GerdqError(f"The database cannot be opened: {reason(error)}. Check {setting}.") from error
    except CommandError as error:
        raise GerdqError(f"A newer release of gerdq wrote this database ({error}); upgrade gerdq.") from error
    return db


def _upgrade(db: Database) -> None:
    config = Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    with db.write() as tx:
        serialize(tx)
        config.attributes["connection"] = tx
        command.upgrade(config, "head")
