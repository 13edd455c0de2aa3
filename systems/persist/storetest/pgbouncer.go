package storetest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// StartPgBouncer runs PgBouncer in transaction mode in front of p, until stop is called or
// the test ends. All clients share one database session. It skips the test if pgbouncer is
// not installed, or fails it if THRONG_NEED_PGBOUNCER is set.
func (p *Postgres) StartPgBouncer(t testing.TB) (url string, stop func()) {
	t.Helper()
	path, err := exec.LookPath("pgbouncer")
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil && os.Getenv("THRONG_NEED_PGBOUNCER") == "" {
		t.Skip("pgbouncer is not on the PATH")
	}
	must(t, err)
	dir, port := createServerDirectory(t), findFreePort(t)
	must(t, os.WriteFile(filepath.Join(dir, "users"), fmt.Appendf(nil, "%q %q\n", "throng", Password), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, `[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
logfile = log
`, p.port, port), 0o644))
	command := exec.Command(path, "config")
	if os.Geteuid() == 0 { // it refuses to run as root
		command = exec.Command(path, "-u", "nobody", "config")
	}
	command.Dir = dir
	must(t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Kill() // it may have ended already
		_ = command.Wait()
	})
	t.Cleanup(stop)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			must(t, conn.Close())
			return formatURL(port), stop
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(dir, "log"))
			t.Fatalf("pgbouncer does not listen: %v\n%s", err, log)
		}
	}
}
