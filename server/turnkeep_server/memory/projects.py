"""The RPCs on projects."""

from turnkeep.v1 import projects_pb2 as api
from turnkeep_server.errors import NotFound
from turnkeep_server.memory.facts import FACT_KIB
from turnkeep_server.memory.paging import page_of, page_position, page_size, page_token
from turnkeep_server.memory.requests import checked_text, owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.projects import Projects


class Sharing:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    async def add_project_member(
        self, caller: Caller, request: api.AddProjectMemberRequest
    ) -> api.AddProjectMemberResponse:
        await self._projects.add_member(owner_of(caller, request), _project(request.project_id))
        return api.AddProjectMemberResponse()

    async def remove_project_member(
        self, caller: Caller, request: api.RemoveProjectMemberRequest
    ) -> api.RemoveProjectMemberResponse:
        existed = await self._projects.remove_member(owner_of(caller, request), _project(request.project_id))
        return api.RemoveProjectMemberResponse(existed=existed)

    async def list_project_members(
        self, caller: Caller, request: api.ListProjectMembersRequest
    ) -> api.ListProjectMembersResponse:
        size = page_size(request.page_size)
        (after,) = page_position(request.page_token, "ListProjectMembers", "")
        users = await self._projects.members(caller.tenant, _project(request.project_id), after, size + 1)
        token = page_token("ListProjectMembers", users[size - 1]) if len(users) > size else ""
        return api.ListProjectMembersResponse(user_ids=users[:size], next_page_token=token)

    async def delete_project(
        self, caller: Caller, request: api.DeleteProjectRequest
    ) -> api.DeleteProjectResponse:
        existed = await self._projects.delete(caller.tenant, _project(request.project_id))
        return api.DeleteProjectResponse(existed=existed)

    async def promote_fact(self, caller: Caller, request: api.PromoteFactRequest) -> api.PromoteFactResponse:
        fact = await self._projects.put_fact(
            owner_of(caller, request),
            _project(request.project_id),
            checked_id(request.key, "key"),
            checked_text(request.text, "text", FACT_KIB),
        )
        return api.PromoteFactResponse(fact=fact)

    async def delete_project_fact(
        self, caller: Caller, request: api.DeleteProjectFactRequest
    ) -> api.DeleteProjectFactResponse:
        owner, key = owner_of(caller, request), checked_id(request.key, "key")
        existed = await self._projects.delete_fact(owner, _project(request.project_id), key)
        return api.DeleteProjectFactResponse(existed=existed)

    async def list_project_facts(
        self, caller: Caller, request: api.ListProjectFactsRequest
    ) -> api.ListProjectFactsResponse:
        stamp, facts = await self._projects.facts(owner_of(caller, request), _project(request.project_id))
        if stamp is None:
            raise NotFound("project")
        page, token = page_of(facts, request, "ListProjectFacts")
        return api.ListProjectFactsResponse(facts=page, next_page_token=token)


def _project(project_id: str) -> str:
    return checked_id(project_id, "project_id")
