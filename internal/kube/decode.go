package kube

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeplumb/plumb/internal/resource"
)

// A protobuf reply is this magic and a runtime.Unknown, whose raw field is the list.
const (
	protobufMagic = "k8s\x00"

	envelopeType = 1
	envelopeRaw  = 2
	listMetadata = 1
	listItems    = 2

	objectMetadata        = 1
	metadataManagedFields = 17
)

// maxObject is far above what etcd stores.
const maxObject = 16 << 20

var (
	errNotAList = errors.New("the reply is not the list that was asked for")
	// errMalformed is also how it shows when the API server fails after its 200: it appends a Status to what it has sent.
	errMalformed = errors.New("the reply is not well-formed")
	errTooLarge  = fmt.Errorf("the reply holds an object of more than %d MiB", maxObject>>20)
)

// decodeList decodes one object at a time. client-go's decoder holds the whole
// reply and every object at once, which a cluster's CRDs alone can make gigabytes.
func decodeList(body io.Reader, kind *resource.Type, add func(resource.Object) error) (metav1.ListMeta, error) {
	stream := bufio.NewReaderSize(body, 16<<10)
	magic, err := stream.Peek(len(protobufMagic))
	if err != nil {
		return metav1.ListMeta{}, unexpected(err)
	}
	if string(magic) != protobufMagic {
		return decodeJSONList(stream, kind, add)
	}
	_, _ = stream.Discard(len(magic))
	field, size, _, err := readHeader(stream)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	raw, err := readValue(stream, size, nil)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	var listType runtime.TypeMeta
	if field != envelopeType || listType.Unmarshal(raw) != nil || listType.Kind != kind.Kind+"List" {
		return metav1.ListMeta{}, errNotAList
	}
	if field, size, _, err = readHeader(stream); err != nil || field != envelopeRaw {
		return metav1.ListMeta{}, cmp.Or(err, errMalformed)
	}
	meta, err := decodeItems(stream, size, kind, add)
	if err == nil {
		// Reading to the end checks a compressed reply's checksum, and frees the connection.
		_, err = io.Copy(io.Discard, io.LimitReader(stream, maxObject))
	}
	return meta, err
}

type protobufMessage interface{ Unmarshal([]byte) error }

func decodeItems(stream *bufio.Reader, remaining int, kind *resource.Type, add func(resource.Object) error) (meta metav1.ListMeta, _ error) {
	skip := resource.Fields{objectMetadata: {metadataManagedFields: nil}}
	maps.Copy(skip, kind.Skip)
	var raw, kept []byte
	for remaining > 0 {
		field, size, headerSize, err := readHeader(stream)
		if err != nil {
			return meta, err
		}
		if remaining -= headerSize + size; remaining < 0 {
			return meta, errMalformed
		}
		if raw, err = readValue(stream, size, raw); err != nil {
			return meta, err
		}
		switch field {
		case listMetadata:
			err = meta.Unmarshal(raw)
		case listItems:
			object := kind.New()
			if kept, err = appendWithout(kept[:0], raw, skip); err == nil {
				err = object.(protobufMessage).Unmarshal(kept)
			}
			if err == nil {
				if err := add(object); err != nil {
					return meta, err
				}
			}
		}
		if err != nil {
			return meta, fmt.Errorf("%w: %w", errMalformed, err)
		}
	}
	return meta, nil
}

// readHeader reads the tag and length of a field. Lists and their envelope have only fields with a length.
func readHeader(stream *bufio.Reader) (field protowire.Number, size, headerSize int, _ error) {
	tag, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, unexpected(err)
	}
	length, err := binary.ReadUvarint(stream)
	if err != nil {
		return 0, 0, 0, unexpected(err)
	}
	field, wireType := protowire.DecodeTag(tag)
	if wireType != protowire.BytesType || length > 1<<40 {
		return 0, 0, 0, errMalformed
	}
	return field, int(length), protowire.SizeVarint(tag) + protowire.SizeVarint(length), nil
}

// readValue reads the bytes after a header, into buffer if they fit.
func readValue(stream io.Reader, size int, buffer []byte) ([]byte, error) {
	if size > maxObject {
		return nil, errTooLarge
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(stream, buffer)
	return buffer, unexpected(err)
}

// appendWithout appends message to out, less the fields in skip.
func appendWithout(out, message []byte, skip resource.Fields) ([]byte, error) {
	for len(message) > 0 {
		field, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		switch inner, named := skip[field]; {
		case !named || wireType != protowire.BytesType:
			out = append(out, message[:size]...)
		case inner != nil:
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			out = append(out, message[:tagSize]...)
			start := len(out)
			var err error
			if out, err = appendWithout(out, value, inner); err != nil {
				return nil, err
			}
			var length [binary.MaxVarintLen64]byte
			out = slices.Insert(out, start, protowire.AppendVarint(length[:0], uint64(len(out)-start))...)
		}
		message = message[size:]
	}
	return out, nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
