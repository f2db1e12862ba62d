// A tour of Turnkeep from Go. See docs/languages.md.
package main

//go:generate buf generate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example/gen/turnkeep/v1"
)

const user, conversation = "example-go", "trip"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	serviceConfig, err := os.ReadFile("../../client/turnkeep/service_config.json")
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient(cmp.Or(os.Getenv("TURNKEEP_ADDRESS"), "127.0.0.1:50051"),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultServiceConfig(string(serviceConfig)))
	if err != nil {
		return err
	}
	defer conn.Close()
	memory := pb.NewMemoryServiceClient(conn)

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+os.Getenv("TURNKEEP_API_KEY"))

	// Record the user's message.
	asked, err := memory.AppendTurn(ctx, say(pb.Role_ROLE_USER, "Is Porto rainy in May?"))
	if err != nil {
		return err
	}
	fmt.Println("appended turn", asked.Seqs[0])

	// Get the prompt: add "model" to this JSON, and it is an OpenAI request.
	prompt, err := memory.GetContext(ctx, &pb.GetContextRequest{
		UserId: user, ConversationId: conversation,
		Options: &pb.ContextOptions{
			TokenBudget:  proto.Int32(4000),
			Instructions: "You plan trips.",
			Format:       pb.Format_FORMAT_OPENAI_CHAT,
		},
	})
	if err != nil {
		return err
	}
	fmt.Println("request:", prompt.Context.RequestJson)

	// Record the model's reply, and see it arrive as another device would.
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	watch, err := memory.WatchConversation(watchCtx, &pb.WatchConversationRequest{
		UserId: user, ConversationId: conversation,
		Start: &pb.WatchConversationRequest_AfterVersion{AfterVersion: asked.Version},
	})
	if err != nil {
		return err
	}
	if _, err := memory.AppendTurn(ctx, say(pb.Role_ROLE_ASSISTANT, "Now and then. Pack a coat.")); err != nil {
		return err
	}
	reply, err := nextTurn(watch)
	if err != nil {
		return err
	}
	stopWatching()
	fmt.Printf("watched turn %d: %s\n", reply.Seq, reply.Parts[0].GetText())

	// A writer who has not seen that reply is refused, with a reason that a program can act on.
	late := say(pb.Role_ROLE_ASSISTANT, "Never.")
	late.ExpectedHeadSeq = &asked.HeadSeq
	_, err = memory.AppendTurn(ctx, late)
	if info := errorInfo(err); info.GetReason() == "HEAD_MOVED" {
		fmt.Println("refused: the head is now turn", info.Metadata["head_seq"])
	} else if err != nil {
		return err
	}

	// A context that may pass 4 MiB comes in pieces.
	pieces, err := memory.StreamContext(ctx, &pb.StreamContextRequest{
		UserId: user, ConversationId: conversation,
		Options: &pb.ContextOptions{TokenBudget: proto.Int32(2_000_000)},
	})
	if err != nil {
		return err
	}
	whole, err := joinPieces(pieces)
	if err != nil {
		return err
	}
	fmt.Printf("streamed %d turns, %d bytes, from: %.40s\n",
		len(whole.Turns), proto.Size(whole), whole.Turns[0].Parts[0].GetText())

	if os.Getenv("KEEP") != "" {
		return nil
	}
	forgotten, err := memory.Forget(ctx, &pb.ForgetRequest{
		UserId: user, Target: &pb.ForgetRequest_Everything{Everything: true},
	})
	if err != nil {
		return err
	}
	fmt.Println("forgotten:", forgotten.Existed)
	return nil
}

// say gives the turn an id, without which a retry could store it twice.
func say(role pb.Role, text string) *pb.AppendTurnRequest {
	turn := &pb.Turn{Id: rand.Text(), Role: role, Parts: []*pb.Part{{Kind: &pb.Part_Text{Text: text}}}}
	return &pb.AppendTurnRequest{UserId: user, ConversationId: conversation, Turns: []*pb.Turn{turn}}
}

func nextTurn(watch pb.MemoryService_WatchConversationClient) (*pb.Turn, error) {
	for {
		response, err := watch.Recv()
		if err != nil {
			return nil, err
		}
		for _, event := range response.Events {
			if turn := event.GetAppended(); turn != nil {
				return turn, nil
			}
		}
	}
}

func errorInfo(err error) *errdetails.ErrorInfo {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info
		}
	}
	return nil
}
