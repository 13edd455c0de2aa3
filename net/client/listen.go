package client

import (
	"bytes"

	"github.com/gobwas/ws"

	"github.com/throng-go/throng/internal/quick"
)

// Listen calls onMessage with each message, one at a time, until the connection ends. With
// [Options.SharedPoller], onMessage runs on a goroutine that serves other connections too,
// so it must not block.
func (c *Conn) Listen(onMessage func(message []byte)) error {
	var head struct {
		bytes.Reader
		scratch [ws.MaxHeaderSize]byte
	}
	// consumeMessages handles complete, unfragmented binary messages, and returns the rest
	// for Read.
	consumeMessages := func(data []byte) (rest []byte) {
		for len(data) > 0 {
			head.Reset(data)
			header, err := ws.ReadHeaderBuffer(&head.Reader, head.scratch[:])
			if err != nil || header != (ws.Header{Fin: true, OpCode: ws.OpBinary, Length: header.Length}) || header.Length > int64(head.Len()) {
				break
			}
			data = data[len(data)-head.Len():]
			onMessage(data[:header.Length])
			data = data[header.Length:]
		}
		return data
	}
	for {
		if polled, ok := c.socket.(quick.PolledConn); ok && c.buffer.Buffered() == 0 {
			polled.SetReadHandler(consumeMessages)
		}
		message, err := c.Read()
		if err != nil {
			return err
		}
		onMessage(message)
	}
}
