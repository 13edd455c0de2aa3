package throng_test

import (
	"net"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/faulty"
	"github.com/throng-go/throng/systems/persist"
	"github.com/throng-go/throng/systems/persist/store"
)

func TestStartUp_RefusalWritesNothingToTheStore(t *testing.T) {
	occupied, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer occupied.Close()
	for _, setting := range []string{
		"net.listen=" + occupied.Addr().String(),
		"admin.listen=" + occupied.Addr().String(),
	} {
		disk, system := faulty.NewDisk(), persist.New()
		system.Open = func() (store.Store, error) { return disk, nil }
		server, err := throng.NewServer(throng.Use("persist", system), throng.Set("net.listen=127.0.0.1:0", "admin.listen=", setting))
		expect.NoError(t, err)
		expect.Error(t, server.Serve(t.Context(), nil), occupied.Addr().String())
		expect.True(t, disk.AppliedWrites == 0, "with %s, the store got %d writes", setting, disk.AppliedWrites)
	}
}
