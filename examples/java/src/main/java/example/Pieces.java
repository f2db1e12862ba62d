package example;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import turnkeep.v1.Context;
import turnkeep.v1.StreamContextResponse;

final class Pieces {
  private static final Set<String> CONTINUED_LISTS = Set.of("turns", "parts");

  /** Returns the context that StreamContext sends. */
  static Context join(Iterator<StreamContextResponse> pieces) {
    var whole = Context.newBuilder();
    pieces.forEachRemaining(piece -> {
      if (piece.getContinues()) {
        extend(whole, piece.getContext());
      } else {
        whole.mergeFrom(piece.getContext());
      }
    });
    return whole.build();
  }

  private static void extend(Message.Builder whole, Message piece) {
    piece.getAllFields().forEach((field, value) -> {
      if (value instanceof List<?> list) {
        int last = whole.getRepeatedFieldCount(field) - 1;
        for (int i = 0; i < list.size(); i++) {
          if (i == 0 && last >= 0 && CONTINUED_LISTS.contains(field.getName())) {
            extend(whole.getRepeatedFieldBuilder(field, last), (Message) list.get(i));
          } else {
            whole.addRepeatedField(field, list.get(i));
          }
        }
      } else if (value instanceof Message message) {
        extend(whole.getFieldBuilder(field), message);
      } else if (value instanceof String text) {
        whole.setField(field, whole.getField(field) + text);
      } else if (value instanceof ByteString bytes) {
        whole.setField(field, ((ByteString) whole.getField(field)).concat(bytes));
      } else {
        whole.setField(field, value);
      }
    });
  }
}
