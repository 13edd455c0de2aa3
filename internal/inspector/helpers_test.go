package inspector_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/throng-go/throng"
	"github.com/throng-go/throng/ecs"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/net/client"
	"github.com/throng-go/throng/throngtest"
)

type testServer struct {
	*throngtest.Live
	t testing.TB
}

func serve(t testing.TB, options ...throng.Option) testServer {
	return testServer{throngtest.Serve(t, append([]throng.Option{throng.Set("admin.listen=127.0.0.1:0", "log.level=error")}, options...)...), t}
}

// send makes the request that line describes, such as "GET metrics".
func (s testServer) send(line string) (status int, body string) {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	baseURL, token, _ := strings.Cut(s.AdminURL, "#token=")
	request, err := http.NewRequest(method, baseURL+path, nil)
	expect.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	expect.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	expect.NoError(s.t, err)
	return response.StatusCode, string(text)
}

func (s testServer) get(path string) string {
	s.t.Helper()
	status, body := s.send("GET " + path)
	expect.True(s.t, status == http.StatusOK, "%s: %d %s", path, status, body)
	return body
}

func getJSON[T any](s testServer, path string) (response T) {
	s.t.Helper()
	expect.NoError(s.t, json.Unmarshal([]byte(s.get("api/"+path)), &response))
	return response
}

// join logs in a player who reads until the server stops.
func (s testServer) join(name string) ecs.Ref {
	conn, err := client.Dial(s.t.Context(), s.URL, client.Options{Name: name})
	expect.NoError(s.t, err)
	ref := conn.Welcome.You.Ref
	go func() {
		for err := error(nil); err == nil; {
			_, err = conn.Next()
		}
	}()
	return ref
}
