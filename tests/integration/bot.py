"""bot.py ADDRESS STORAGE: the least of a worker for BuildGrid, which PyPI has none of.

It runs each action in a new directory that holds only the action's inputs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
from buildgrid._protos.build.bazel.remote.execution.v2 import remote_execution_pb2 as api
from buildgrid._protos.google.devtools.remoteworkers.v1test2 import bots_pb2, bots_pb2_grpc
from buildgrid.server.cas.storage.disk import DiskStorage
from buildgrid.server.context import instance_context
from buildgrid.server.utils.digests import create_digest


def read(storage, digest, message_type):
    if not digest.size_bytes:
        return message_type()
    with storage.get_blob(digest) as blob:
        return message_type.FromString(blob.read())


def stage(storage, digest, directory):
    directory.mkdir(exist_ok=True)
    listing = read(storage, digest, api.Directory)
    for file in listing.files:
        if file.digest.size_bytes:
            with storage.get_blob(file.digest) as blob:
                (directory / file.name).hardlink_to(blob.name)
        else:
            (directory / file.name).touch()
        if file.is_executable:
            (directory / file.name).chmod(0o555)
    for link in listing.symlinks:
        (directory / link.name).symlink_to(link.target)
    for child in listing.directories:
        stage(storage, child.digest, directory / child.name)


def execute(storage, action):
    command = read(storage, action.command_digest, api.Command)
    with tempfile.TemporaryDirectory() as name:
        stage(storage, action.input_root_digest, root := Path(name))
        outputs = list(command.output_paths or command.output_files)
        for path in outputs:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
        environment = {variable.name: variable.value for variable in command.environment_variables}
        ran = subprocess.run(
            command.arguments, cwd=root, env=environment, capture_output=True, check=False
        )
        result = api.ActionResult(exit_code=ran.returncode, stderr_raw=ran.stdout + ran.stderr)
        for path in filter(lambda path: (root / path).is_file(), outputs):
            content = (root / path).read_bytes()
            storage.bulk_update_blobs([(digest := create_digest(content), content)])
            result.output_files.add(
                path=path, digest=digest, is_executable=os.access(root / path, os.X_OK)
            )
    return result


def main(address, storage_path):
    storage, bots = (
        DiskStorage(storage_path),
        bots_pb2_grpc.BotsStub(grpc.insecure_channel(address)),
    )
    session = bots_pb2.BotSession(bot_id="bot", status=bots_pb2.OK)
    session.worker.devices.add(handle="host")
    session = bots.CreateBotSession(
        bots_pb2.CreateBotSessionRequest(bot_session=session), timeout=5
    )
    while True:
        for lease in session.leases:
            if lease.state == bots_pb2.PENDING:
                lease.state = bots_pb2.ACTIVE
            elif lease.state == bots_pb2.ACTIVE:
                lease.payload.Unpack(action := api.Action())
                lease.result.Pack(execute(storage, action))
                lease.state = bots_pb2.COMPLETED
        request = bots_pb2.UpdateBotSessionRequest(name=session.name, bot_session=session)
        session = bots.UpdateBotSession(request, timeout=5)
        time.sleep(0.05)


if __name__ == "__main__":
    with instance_context(""):
        main(*sys.argv[1:])
