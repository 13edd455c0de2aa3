// Package storetest holds the test suite that every store passes, and runs a real
// PostgreSQL for tests.
package storetest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Password is the password of every test's database.
const Password = "sesame-7Kq2"

// Postgres is a database server of a test's own, on a loopback port.
type Postgres struct {
	URL string

	t       testing.TB
	dir     string
	port    int
	running bool
}

// StartPostgres runs a server until the test ends. It skips the test if initdb is not on
// the PATH, or fails it if THRONG_NEED_POSTGRES is set.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	if _, err := exec.LookPath("initdb"); err != nil && os.Getenv("THRONG_NEED_POSTGRES") == "" {
		t.Skip("PostgreSQL's initdb is not on the PATH")
	}
	p := newPostgres(t)
	must(t, os.WriteFile(filepath.Join(p.dir, "password"), []byte(Password), 0o644)) // the directory is private
	p.run("initdb", "-D", "data", "-U", "throng", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync", "--locale", "C", "-E", "UTF8")
	p.Start()
	return p
}

func newPostgres(t testing.TB) *Postgres {
	p := &Postgres{t: t, dir: createServerDirectory(t), port: findFreePort(t)}
	p.URL = formatURL(p.port)
	t.Cleanup(p.Stop)
	return p
}

func createServerDirectory(t testing.TB) string {
	dir, err := os.MkdirTemp("", "throng-postgres") // t.TempDir is closed to other users
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		must(t, exec.Command("chown", "nobody", dir).Run())
	}
	return dir
}

func findFreePort(t testing.TB) int {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	return free.Addr().(*net.TCPAddr).Port
}

func formatURL(ports ...int) string {
	hosts := make([]string, len(ports))
	for index, port := range ports {
		hosts[index] = fmt.Sprint("127.0.0.1:", port)
	}
	return fmt.Sprintf("postgres://throng:%s@%s/postgres?sslmode=disable", Password, strings.Join(hosts, ","))
}

// StartStandby runs a streaming standby of p until the test ends. The URL lists p and
// then the standby.
func (p *Postgres) StartStandby() (standby *Postgres, url string) {
	p.t.Helper()
	standby = newPostgres(p.t)
	standby.run("pg_basebackup", "-D", "data", "-d", p.URL, "--write-recovery-conf", "--checkpoint", "fast", "--no-sync")
	standby.Start()
	return standby, formatURL(p.port, standby.port)
}

// Promote makes a standby a primary.
func (p *Postgres) Promote() {
	p.t.Helper()
	p.run("pg_ctl", "promote", "-w", "-D", "data")
}

// StartAsStandby starts a stopped primary as a standby that receives nothing.
func (p *Postgres) StartAsStandby() {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(p.dir, "data", "standby.signal"), nil, 0o644))
	p.Start()
}

// Query runs SQL statements, and returns their results with one row to a line.
func (p *Postgres) Query(sql string) string {
	p.t.Helper()
	conn, err := pgconn.Connect(p.t.Context(), p.URL)
	must(p.t, err)
	defer conn.Close(p.t.Context())
	results, err := conn.Exec(p.t.Context(), sql).ReadAll()
	must(p.t, err)
	var lines []string
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
	}
	return strings.Join(lines, "\n")
}

// Start starts the server again after Stop, and waits until it answers.
func (p *Postgres) Start() {
	p.t.Helper()
	p.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o",
		fmt.Sprintf("-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories=", p.port))
	p.running = true
}

// Stop ends the server as a crash would.
func (p *Postgres) Stop() {
	p.t.Helper()
	if p.running {
		p.running = false
		p.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")
	}
}

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	initdb, err := exec.LookPath("initdb")
	must(p.t, err)
	initdb, err = filepath.EvalSymlinks(initdb) // the other programs are beside it
	must(p.t, err)
	path := filepath.Join(filepath.Dir(initdb), program)
	command := exec.Command(path, args...)
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		command = exec.Command("runuser", append([]string{"-u", "nobody", "--", path}, args...)...)
	}
	command.Dir = p.dir
	if output, err := command.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		p.t.Fatalf("%s: %v\n%s%s", program, err, output, log)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
