"""A project's members and shared facts."""

from dataclasses import dataclass, field

from turnkeep._async.connection import AsyncConnection
from turnkeep._async.pager import AsyncPager
from turnkeep.v1 import projects_pb2 as pb


@dataclass(frozen=True)
class AsyncProject:
    """The methods on facts act for the member whom they name. A removal says whether there was anything."""

    _connection: AsyncConnection = field(repr=False)
    project_id: str

    async def add_member(self, user_id: str, *, timeout: float | None = None) -> None:
        request = pb.AddProjectMemberRequest(user_id=user_id, project_id=self.project_id)
        await self._connection.call("AddProjectMember", request, timeout)

    async def remove_member(self, user_id: str, *, timeout: float | None = None) -> bool:
        request = pb.RemoveProjectMemberRequest(user_id=user_id, project_id=self.project_id)
        return bool((await self._connection.call("RemoveProjectMember", request, timeout)).existed)

    def list_members(
        self, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> AsyncPager[str]:
        request = pb.ListProjectMembersRequest(
            project_id=self.project_id, page_size=page_size, page_token=page_token
        )
        return AsyncPager(self._connection, request, "user_ids", timeout)

    async def promote_fact(
        self, user_id: str, key: str, text: str, *, timeout: float | None = None
    ) -> pb.ProjectFact:
        """Shares a fact with every member. It replaces the project's fact with this key."""
        request = pb.PromoteFactRequest(user_id=user_id, project_id=self.project_id, key=key, text=text)
        response: pb.PromoteFactResponse = await self._connection.call("PromoteFact", request, timeout)
        return response.fact

    async def delete_fact(self, user_id: str, key: str, *, timeout: float | None = None) -> bool:
        request = pb.DeleteProjectFactRequest(user_id=user_id, project_id=self.project_id, key=key)
        return bool((await self._connection.call("DeleteProjectFact", request, timeout)).existed)

    def list_facts(
        self, user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> AsyncPager[pb.ProjectFact]:
        request = pb.ListProjectFactsRequest(
            user_id=user_id, project_id=self.project_id, page_size=page_size, page_token=page_token
        )
        return AsyncPager(self._connection, request, "facts", timeout)

    async def delete(self, *, timeout: float | None = None) -> bool:
        """Deletes its facts and memberships. Its members' conversations stay."""
        request = pb.DeleteProjectRequest(project_id=self.project_id)
        return bool((await self._connection.call("DeleteProject", request, timeout)).existed)
