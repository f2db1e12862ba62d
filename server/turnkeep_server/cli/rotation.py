"""`turnkeep rotate-master-key`."""

from contextlib import ExitStack

from turnkeep_server.cli import key_files
from turnkeep_server.cli.storage import DatabaseUrl, DataDir, existing_folder, on_database


def rotate_master_key(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Move to a new master key while servers run. If it is interrupted, run it again.

    A data folder's master.key is replaced. Otherwise, first give every server, and then this command,
    TURNKEEP_MASTER_KEY=NEW,OLD.
    """
    from turnkeep_server.store.database import Database
    from turnkeep_server.store.master_keys import MasterKeys
    from turnkeep_server.store.rotation import Rotation

    folder = existing_folder(data_dir, database_url)
    secrets = key_files.master_key(folder)
    path = key_files.master_key_file(folder)

    async def rotate(database: Database) -> None:
        await MasterKeys(database, secrets).check()
        with ExitStack() as stack:
            rotation = Rotation(database, stack.enter_context(key_files.renewed(path)) if path else secrets)
            retired = await rotation.run()
        if not retired:
            print("the first master key given is already the only one in use")
            return
        print("rewrapped the keys of {user:,} users and {project:,} projects".format_map(rotation.rewrapped))
        print("retired master key", *(fingerprint.hex() for fingerprint in retired))
        kept = f" It is kept in {key_files.retired_keys_file(path)}." if path else ""
        print(f"Backups made before now still need it.{kept}")

    on_database(data_dir, database_url, rotate)
