package main

import (
	"io"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "example/gen/turnkeep/v1"
)

// joinPieces returns the context that StreamContext sends.
func joinPieces(pieces pb.MemoryService_StreamContextClient) (*pb.Context, error) {
	whole := &pb.Context{}
	for {
		piece, err := pieces.Recv()
		switch {
		case err == io.EOF:
			return whole, nil
		case err != nil:
			return nil, err
		case piece.Continues:
			extend(whole.ProtoReflect(), piece.Context.ProtoReflect())
		default:
			proto.Merge(whole, piece.Context)
		}
	}
}

func extend(whole, piece protoreflect.Message) {
	for field, value := range piece.Range {
		switch {
		case field.IsMap():
			for key, entry := range value.Map().Range {
				whole.Mutable(field).Map().Set(key, entry)
			}
		case field.IsList():
			list := whole.Mutable(field).List()
			for i := range value.List().Len() {
				if i == 0 && list.Len() > 0 && (field.Name() == "turns" || field.Name() == "parts") {
					extend(list.Get(list.Len()-1).Message(), value.List().Get(i).Message())
				} else {
					list.Append(value.List().Get(i))
				}
			}
		case field.Kind() == protoreflect.MessageKind:
			extend(whole.Mutable(field).Message(), value.Message())
		case field.Kind() == protoreflect.StringKind:
			whole.Set(field, protoreflect.ValueOfString(whole.Get(field).String()+value.String()))
		case field.Kind() == protoreflect.BytesKind:
			whole.Set(field, protoreflect.ValueOfBytes(append(whole.Get(field).Bytes(), value.Bytes()...)))
		default:
			whole.Set(field, value)
		}
	}
}
