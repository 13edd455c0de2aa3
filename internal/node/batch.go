package node

import (
	"errors"

	"github.com/throng-go/throng/internal/mirror"
	"github.com/throng-go/throng/net/wire"
)

// readBatch applies the records that the world sent to this gateway in one tick.
func (t *worldSession) readBatch(batch []byte) error {
	r := &t.reader
	var chunk []byte
	for r.Reset(batch); r.More() && r.Err() == nil; {
		record, v := r.Uint(8), t.clients[r.Uint(64)]
		switch record {
		case downTick:
			t.batchTick, t.worldHealth = r.Int(64), string(r.String())
			t.endHandovers()
			if chunk != nil {
				t.snapshot.chunks, chunk = append(t.snapshot.chunks, tickChunk{t.batchTick, chunk}), nil
			}
		case downChunk:
			chunk = readChunk(r)
		case downSettings:
			settings := make([]string, r.Array())
			for i := range settings {
				settings[i] = string(r.String())
			}
			if err := t.configure(settings); err != nil {
				return err
			}
		case downSend:
			message := r.Binary()
			if v != nil {
				t.relayFrame(v, message)
			}
		case downClose:
			reason := wire.CloseError{Code: int(r.Uint(16)), Reason: string(r.String())}
			if v != nil {
				t.closeClient(v, &reason)
			}
		case downView:
			ref, knownRefs := mirror.ReadRef(r), mirror.ReadRefs(r, nil)
			if t.w == nil {
				return errors.New("received a view record before the settings record")
			}
			if v != nil {
				t.acceptView(v, ref, knownRefs)
			}
		case downRevokeView:
			if v != nil && v.viewer != nil {
				t.revokedViews = append(t.revokedViews, v)
			}
		default:
			t.readViewSetting(record, v)
		}
	}
	return r.Err()
}

// relayFrame relays a frame from the world to v. If this gateway owns v's view, the frame holds
// only replies, which are queued for the gateway's next frame. Replies are also queued while
// earlier ones are pending, to preserve their order.
func (t *worldSession) relayFrame(v *clientSession, message []byte) {
	if v.viewer == nil && len(v.replies.pending) == 0 {
		t.sendToClient(v, message)
		return
	}
	if _, _, err := t.frame.DecodeSummary(message); err != nil {
		t.reader.Failf("%w", err)
		return
	}
	for _, reply := range t.frame.Replies {
		v.replies.addWorldReply(reply, t.frame.Tick)
	}
	if v.viewer != nil {
		return
	}
	t.scratchFrame.StartFrom(message)
	v.replies.addDue(&t.scratchFrame, t.frame.Tick)
	if amended := t.scratchFrame.Message(); amended != nil {
		t.sendToClient(v, amended)
	}
}

// readViewSetting applies a camera shape, view limit or pin set that gameplay set in the world.
func (t *worldSession) readViewSetting(record uint64, v *clientSession) {
	var viewer *viewer
	if v != nil && v.viewer != nil {
		viewer = v.viewer
	} else {
		viewer = newViewer(new(clientSession), nil, 0) // the client has disconnected, so the record is read and discarded
	}
	r := &t.reader
	switch record {
	case downLook:
		viewer.camera.Look(readShape(r))
	case downLimit:
		viewer.view.SetLimit(int(r.Int(32)))
	case downPins:
		viewer.setPins(mirror.ReadRefs(r, t.refs[:0]))
	default:
		r.Failf("unknown record type %d", record)
	}
}
