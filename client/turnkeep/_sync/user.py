# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Operations on all of one user's data."""

from collections.abc import Mapping

from turnkeep._sync.pager import Pager
from turnkeep._sync.search import search
from turnkeep._sync.transfer import Transfer
from turnkeep.v1 import facts_pb2
from turnkeep.v1.conversation_pb2 import Conversation, ListConversationsRequest
from turnkeep.v1.memory_pb2 import ForgetRequest, ForgetResponse
from turnkeep.v1.search_pb2 import SearchHit, SearchTurnsRequest


class User(Transfer):
    def list_conversations(
        self,
        *,
        project_id: str = "",
        metadata: Mapping[str, str] | None = None,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> Pager[Conversation]:
        """Newest activity first. A conversation must have all of `metadata`."""
        request = ListConversationsRequest(
            user_id=self.user_id,
            project_id=project_id,
            metadata=metadata,
            page_size=page_size,
            page_token=page_token,
        )
        return Pager(self._connection, request, "conversations", timeout)

    def search(self, query: str, *, limit: int = 0, timeout: float | None = None) -> list[SearchHit]:
        """The best matches in all of the user's conversations."""
        request = SearchTurnsRequest(user_id=self.user_id, all_conversations=True, query=query, limit=limit)
        return search(self._connection, request, timeout)

    def set_facts_enabled(self, enabled: bool, *, timeout: float | None = None) -> None:
        """Facts are off until the user opts in. Opting out deletes them."""
        request = facts_pb2.SetFactsEnabledRequest(user_id=self.user_id, enabled=enabled)
        self._connection.call("SetFactsEnabled", request, timeout)

    def add_fact(
        self, text: str, *, source: tuple[str, int] | None = None, timeout: float | None = None
    ) -> facts_pb2.Fact:
        """`source` is a conversation's id and a `seq`: the fact goes when that turn does."""
        turn = facts_pb2.TurnRef(conversation_id=source[0], seq=source[1]) if source else None
        request = facts_pb2.AddFactRequest(user_id=self.user_id, text=text, source=turn)
        response: facts_pb2.AddFactResponse = self._connection.call("AddFact", request, timeout)
        return response.fact

    def update_fact(self, fact_id: str, text: str, *, timeout: float | None = None) -> facts_pb2.Fact:
        request = facts_pb2.UpdateFactRequest(user_id=self.user_id, fact_id=fact_id, text=text)
        response: facts_pb2.UpdateFactResponse = self._connection.call("UpdateFact", request, timeout)
        return response.fact

    def delete_fact(self, fact_id: str, *, timeout: float | None = None) -> bool:
        """Says whether it existed."""
        request = facts_pb2.DeleteFactRequest(user_id=self.user_id, fact_id=fact_id)
        response: facts_pb2.DeleteFactResponse = self._connection.call("DeleteFact", request, timeout)
        return response.existed

    def list_facts(
        self, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> Pager[facts_pb2.Fact]:
        request = facts_pb2.ListFactsRequest(user_id=self.user_id, page_size=page_size, page_token=page_token)
        return Pager(self._connection, request, "facts", timeout)

    def forget(self, *, shared_facts: bool = False, timeout: float | None = None) -> bool:
        """Erases the user and all of their conversations, and says whether there was anything to erase.

        Facts that they shared with projects stay, unless `shared_facts` is set.
        """
        request = ForgetRequest(user_id=self.user_id, everything=True, shared_facts=shared_facts)
        response: ForgetResponse = self._connection.call("Forget", request, timeout)
        return response.existed
