package cluster

import "encoding/binary"

const headerSize = 1 + 8 + 8 + 4 + 4

const (
	flagFirst = 1 << iota // in a stream, the packet starts a message
	flagLast              // in a stream, the packet ends a message
	flagReset             // the sender does not have this link
)

// MaxBacklog is the maximum number of bytes queued on a link or stream, and therefore also the
// maximum message size.
const MaxBacklog = 256 << 20

// A packet is one NATS message of a link or a stream. A stream uses only flags, offset and
// payload.
type packet struct {
	flags      byte
	offset     uint64 // of payload in the byte stream
	ack        uint64 // how many bytes the sender has received in order
	attempt    uint32 // starts at 1, and rises each time that the sender retransmits
	gapAttempt uint32 // the receiver's last attempt in which the sender has found a gap
	payload    []byte
}

func parsePacket(data []byte) (p packet, ok bool) {
	if len(data) < headerSize {
		return p, false
	}
	order := binary.BigEndian
	return packet{data[0], order.Uint64(data[1:]), order.Uint64(data[9:]), order.Uint32(data[17:]), order.Uint32(data[21:]), data[headerSize:]}, true
}

func (p packet) encode() []byte {
	order := binary.BigEndian
	data := append(make([]byte, 0, headerSize+len(p.payload)), p.flags)
	data = order.AppendUint64(order.AppendUint64(data, p.offset), p.ack)
	data = order.AppendUint32(order.AppendUint32(data, p.attempt), p.gapAttempt)
	return append(data, p.payload...)
}

func (p packet) end() uint64 { return p.offset + uint64(len(p.payload)) }
