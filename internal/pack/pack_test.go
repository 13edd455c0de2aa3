package pack_test

import (
	"bytes"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/pack"
)

func TestFastPaths_MatchTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shift := rapid.IntRange(0, 63).Draw(t, "shift")
		signed, unsigned := rapid.Int64().Draw(t, "int")>>shift, rapid.Uint64().Draw(t, "uint")>>shift
		text, flag := rapid.StringN(0, 40, -1).Draw(t, "text"), rapid.Bool().Draw(t, "flag")
		nils := make([]any, rapid.SampledFrom([]int{0, 15, 16, 65535, 65536}).Draw(t, "length"))

		var want bytes.Buffer
		library := msgpack.NewEncoder(&want)
		library.UseCompactInts(true)
		expect.NoError(t, library.Encode([]any{signed, unsigned, text, flag, nils}))
		var w pack.Writer
		w.Array(5)
		w.Int(signed)
		w.Uint(unsigned)
		w.String(text)
		w.Bool(flag)
		start := w.BeginArray()
		for range nils {
			w.Nil()
		}
		w.EndArray(start, len(nils))
		expect.True(t, bytes.Equal(w.Buf, want.Bytes()), "got %.60x, want %.60x", w.Buf, want.Bytes())

		var r pack.Reader
		r.Reset(w.Buf)
		expect.Equal(t, r.Array(), 5)
		expect.Equal(t, r.Int(64), signed)
		expect.Equal(t, r.Uint(64), unsigned)
		expect.Equal(t, string(r.String()), text)
		expect.Equal(t, r.Bool(), flag)
		r.Skip(1)
		expect.NoError(t, r.Finish())
	})
}

func TestUnmarshal_DoesNotTrustDeclaredLengths(t *testing.T) {
	for _, code := range []byte{0xdd, 0xdf, 0xdb, 0xc6} { // array, map, string and bytes
		expect.Error(t, pack.Unmarshal([]byte{code, 0xff, 0xff, 0xff, 0xff}, 8, new(any)), "cut short")
	}
	expect.Error(t, pack.Unmarshal([]byte{0xc9, 0xff, 0xff, 0xff, 0xff, 1}, 8, new(any)), "unsupported")
	expect.Error(t, pack.Unmarshal(bytes.Repeat([]byte{0x91}, 1<<20), 8, new(any)), "more than 8 deep")
	expect.Error(t, pack.Unmarshal([]byte{1, 2}, 8, new(any)), "1 stray bytes")
	expect.Error(t, pack.Unmarshal([]byte{0xcd, 1}, 8, new(any)), "cut short")
	expect.Error(t, pack.Unmarshal(nil, 8, new(any)), "cut short")
}

// A gateway finds the refs in a payload with SkipToken, so it must accept every integer that
// a Codec does.
func TestSkipToken_ReturnsIntegralFloats(t *testing.T) {
	payload, err := msgpack.Marshal([]any{7, 8.0, float32(9), 2.5, -3.0, 1e300})
	expect.NoError(t, err)
	var (
		r   pack.Reader
		got []uint64
	)
	r.Reset(payload)
	for range r.Array() {
		got = append(got, r.SkipToken())
	}
	expect.NoError(t, r.Finish())
	expect.Equal(t, got, []uint64{7, 8, 9, 0, 0, 0})
}
