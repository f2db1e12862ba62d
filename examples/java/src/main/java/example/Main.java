package example;

import com.google.gson.Gson;
import com.google.gson.reflect.TypeToken;
import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Iterator;
import java.util.Map;
import java.util.UUID;
import turnkeep.v1.*;

/** A tour of Turnkeep from Java. See docs/languages.md. */
public final class Main {
  private static final String USER = "example-java";
  private static final String CONVERSATION = "trip";

  public static void main(String[] args) throws IOException {
    var address = System.getenv().getOrDefault("TURNKEEP_ADDRESS", "127.0.0.1:50051");
    var channel = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create())
        .defaultServiceConfig(serviceConfig())
        .build();
    var headers = new Metadata();
    headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER),
        "Bearer " + System.getenv().getOrDefault("TURNKEEP_API_KEY", ""));
    try {
      tour(MemoryServiceGrpc.newBlockingStub(channel)
          .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
          .withDeadlineAfter(Duration.ofMinutes(1)));
    } finally {
      channel.shutdownNow();
    }
  }

  private static void tour(MemoryServiceGrpc.MemoryServiceBlockingStub memory) throws IOException {
    // Record the user's message.
    var asked = memory.appendTurn(say(Role.ROLE_USER, "Is Porto rainy in May?").build());
    System.out.println("appended turn " + asked.getSeqs(0));

    // Get the prompt: add "model" to this JSON, and it is an OpenAI request.
    var prompt = memory.getContext(GetContextRequest.newBuilder()
        .setUserId(USER).setConversationId(CONVERSATION)
        .setOptions(ContextOptions.newBuilder()
            .setTokenBudget(4000)
            .setInstructions("You plan trips.")
            .setFormat(Format.FORMAT_OPENAI_CHAT))
        .build());
    System.out.println("request: " + prompt.getContext().getRequestJson());

    // Record the model's reply, and see it arrive as another device would. Closing the scope ends the watch.
    try (var scope = io.grpc.Context.current().withCancellation()) {
      scope.run(() -> {
        var watch = memory.watchConversation(WatchConversationRequest.newBuilder()
            .setUserId(USER).setConversationId(CONVERSATION).setAfterVersion(asked.getVersion())
            .build());
        memory.appendTurn(say(Role.ROLE_ASSISTANT, "Now and then. Pack a coat.").build());
        var reply = nextTurn(watch);
        System.out.printf("watched turn %d: %s%n", reply.getSeq(), reply.getParts(0).getText());
      });
    }

    // A writer who has not seen that reply is refused, with a reason that a program can act on.
    try {
      memory.appendTurn(say(Role.ROLE_ASSISTANT, "Never.").setExpectedHeadSeq(asked.getHeadSeq()).build());
    } catch (StatusRuntimeException error) {
      var info = errorInfo(error);
      if (!info.getReason().equals("HEAD_MOVED")) {
        throw error;
      }
      System.out.println("refused: the head is now turn " + info.getMetadataOrThrow("head_seq"));
    }

    // A context that may pass 4 MiB comes in pieces.
    var whole = Pieces.join(memory.streamContext(StreamContextRequest.newBuilder()
        .setUserId(USER).setConversationId(CONVERSATION)
        .setOptions(ContextOptions.newBuilder().setTokenBudget(2_000_000))
        .build()));
    System.out.printf("streamed %d turns, %d bytes, from: %.40s%n",
        whole.getTurnsCount(), whole.getSerializedSize(), whole.getTurns(0).getParts(0).getText());

    if (System.getenv().getOrDefault("KEEP", "").isEmpty()) {
      var forgotten = memory.forget(ForgetRequest.newBuilder().setUserId(USER).setEverything(true).build());
      System.out.println("forgotten: " + forgotten.getExisted());
    }
  }

  /** Gives the turn an id, without which a retry could store it twice. */
  private static AppendTurnRequest.Builder say(Role role, String text) {
    var turn = Turn.newBuilder()
        .setId(UUID.randomUUID().toString())
        .setRole(role)
        .addParts(Part.newBuilder().setText(text));
    return AppendTurnRequest.newBuilder().setUserId(USER).setConversationId(CONVERSATION).addTurns(turn);
  }

  private static Turn nextTurn(Iterator<WatchConversationResponse> watch) {
    while (true) {
      for (var event : watch.next().getEventsList()) {
        if (event.hasAppended()) {
          return event.getAppended();
        }
      }
    }
  }

  private static ErrorInfo errorInfo(StatusRuntimeException error) throws IOException {
    for (Any detail : StatusProto.fromThrowable(error).getDetailsList()) {
      if (detail.is(ErrorInfo.class)) {
        return detail.unpack(ErrorInfo.class);
      }
    }
    return ErrorInfo.getDefaultInstance();
  }

  private static Map<String, Object> serviceConfig() throws IOException {
    try (var json = Main.class.getResourceAsStream("/service_config.json")) {
      var type = new TypeToken<Map<String, Object>>() {};
      return new Gson().fromJson(new InputStreamReader(json, StandardCharsets.UTF_8), type);
    }
  }
}
