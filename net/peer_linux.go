package net

import (
	"encoding/binary"
	"math"
	"net/netip"
	"syscall"
)

// These mirror the structs in linux/inet_diag.h; see sock_diag(7).
type (
	diagSocketID struct {
		LocalPort, RemotePort       [2]byte // big-endian
		LocalAddress, RemoteAddress [16]byte
		Interface                   uint32
		Cookie                      uint64
	}
	diagRequest struct {
		Header                          syscall.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              diagSocketID
	}
	diagResponse struct {
		Header                              syscall.NlMsghdr
		Family, State, Timer, Retransmits   uint8
		ID                                  diagSocketID
		Expires, ReadQueue, WriteQueue, UID uint32
	}
)

const sockDiagByFamily = 20

// findSocketOwner returns the user who opened the TCP socket on this machine that has
// the given addresses. It reports false if there is none, or if a sandbox denies the lookup.
func findSocketOwner(local, remote netip.AddrPort) (uid int, found bool) {
	request := diagRequest{Family: syscall.AF_INET6, Protocol: syscall.IPPROTO_TCP, States: math.MaxUint32}
	if local.Addr().Unmap().Is4() {
		request.Family = syscall.AF_INET
	}
	request.Header = syscall.NlMsghdr{Len: uint32(binary.Size(request)), Type: sockDiagByFamily, Flags: syscall.NLM_F_REQUEST}
	request.ID.Cookie = math.MaxUint64 // INET_DIAG_NOCOOKIE
	binary.BigEndian.PutUint16(request.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(request.ID.RemotePort[:], remote.Port())
	copy(request.ID.LocalAddress[:], local.Addr().Unmap().AsSlice())
	copy(request.ID.RemoteAddress[:], remote.Addr().Unmap().AsSlice())
	message, _ := binary.Append(nil, binary.NativeEndian, request) // it has a fixed size

	// The kernel queues its response before the write returns, so the read need not block.
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return 0, false
	}
	defer func() { _ = syscall.Close(fd) }() // the descriptor is free even after an error
	if _, err := syscall.Write(fd, message); err != nil {
		return 0, false
	}
	var buffer [256]byte // the datagram's attributes may be truncated
	size, err := syscall.Read(fd, buffer[:])
	if err != nil {
		return 0, false
	}
	var response diagResponse
	_, err = binary.Decode(buffer[:size], binary.NativeEndian, &response)
	return int(response.UID), err == nil && response.Header.Type == sockDiagByFamily
}
