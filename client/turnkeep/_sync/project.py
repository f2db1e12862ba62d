# Generated from ../_async by client/generate_sync.py. Do not edit.
"""A project's members and shared facts."""

from dataclasses import dataclass, field

from turnkeep._sync.connection import Connection
from turnkeep._sync.pager import Pager
from turnkeep.v1 import projects_pb2 as pb


@dataclass(frozen=True)
class Project:
    """The methods on facts act for the member whom they name. A removal says whether there was anything."""

    _connection: Connection = field(repr=False)
    project_id: str

    def add_member(self, user_id: str, *, timeout: float | None = None) -> None:
        request = pb.AddProjectMemberRequest(user_id=user_id, project_id=self.project_id)
        self._connection.call("AddProjectMember", request, timeout)

    def remove_member(self, user_id: str, *, timeout: float | None = None) -> bool:
        request = pb.RemoveProjectMemberRequest(user_id=user_id, project_id=self.project_id)
        return bool((self._connection.call("RemoveProjectMember", request, timeout)).existed)

    def list_members(
        self, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> Pager[str]:
        request = pb.ListProjectMembersRequest(
            project_id=self.project_id, page_size=page_size, page_token=page_token
        )
        return Pager(self._connection, request, "user_ids", timeout)

    def promote_fact(
        self, user_id: str, key: str, text: str, *, timeout: float | None = None
    ) -> pb.ProjectFact:
        """Shares a fact with every member. It replaces the project's fact with this key."""
        request = pb.PromoteFactRequest(user_id=user_id, project_id=self.project_id, key=key, text=text)
        response: pb.PromoteFactResponse = self._connection.call("PromoteFact", request, timeout)
        return response.fact

    def delete_fact(self, user_id: str, key: str, *, timeout: float | None = None) -> bool:
        request = pb.DeleteProjectFactRequest(user_id=user_id, project_id=self.project_id, key=key)
        return bool((self._connection.call("DeleteProjectFact", request, timeout)).existed)

    def list_facts(
        self, user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> Pager[pb.ProjectFact]:
        request = pb.ListProjectFactsRequest(
            user_id=user_id, project_id=self.project_id, page_size=page_size, page_token=page_token
        )
        return Pager(self._connection, request, "facts", timeout)

    def delete(self, *, timeout: float | None = None) -> bool:
        """Deletes its facts and memberships. Its members' conversations stay."""
        request = pb.DeleteProjectRequest(project_id=self.project_id)
        return bool((self._connection.call("DeleteProject", request, timeout)).existed)
