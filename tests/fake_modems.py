"""The modems of the real links, as their manuals and firmware describe them."""

import re
import time

from fake_serial import FakeSerial
from meshtastic.protobuf import mesh_pb2


class FakeModem(FakeSerial):
    def __init__(self, path):
        super().__init__(path)
        self.sent = []  # What left the antenna.
        self.on_air = lambda payload: None
        self.reset_in_mid_send = False
        self.boot()

    def boot(self):
        """Forget all that a restart forgets."""

    def radiate(self, payload):
        if self.reset_in_mid_send:
            self.reset_in_mid_send = False
            self.buffer.clear()
            self.boot()
            self.write(b"\x00\xffbooting...\r\n")
            return False
        self.sent.append(payload)
        self.on_air(payload)
        return True


class FakeRNode(FakeModem):
    power_max_dbm = 22

    def boot(self):
        self.settings = {6: b"\0"}

    def feed(self):
        while (packet := self.take_until(b"\xc0")) is not None:
            packet = packet.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
            if not packet:
                continue
            command, data = packet[0], packet[1:]
            if packet == b"\x08\x73":
                self.say(8, b"\x46")
            elif command == 0 and self.settings[6] == b"\1":
                assert len(data) <= 254
                self.radiate(data)
            elif 1 <= command <= 6:
                if command == 3:
                    data = min(data, bytes([self.power_max_dbm]))
                if command == 1:
                    data = (int.from_bytes(data) - 37).to_bytes(4)
                if packet != b"\x06\xff":
                    self.settings[command] = data
                self.say(command, self.settings[command])

    def say(self, command, data):
        data = data.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
        self.write(b"\xc0%c%b\xc0" % (command, data))

    def hear(self, payload):
        if self.settings[6] == b"\1":
            self.say(0x23, bytes([157 - 118]))
            self.say(0x24, b"\xe3")
            self.say(0, payload)


class FakeRak(FakeModem):
    CAPS = {4: [51, 51, 51, 115, 242, 242], 5: [11, 53, 125, 242, 242]}  # noqa: RUF012
    gateway_near = True
    busy = 0
    joins = 0

    def __init__(self, path):
        self.settings = {"NWM": 1, "BAND": 4, "ADR": 1, "CFM": 1, "DR": 0}
        super().__init__(path)

    def boot(self):
        self.settings["NJS"] = 0

    def feed(self):
        while (line := self.take_until(b"\r\n")) is not None:
            name, _, value = line.decode("latin-1").removeprefix("AT+").partition("=")
            self.write("".join(f"{line}\r\n" for line in self.answer(name, value)).encode())

    def answer(self, name, value):
        if name == "AT":
            return ["OK"]
        if name == "JOIN":
            self.joins += 1
            self.settings["NJS"] = int(self.gateway_near)
            return ["OK", "+EVT:JOINED" if self.gateway_near else "+EVT:JOIN_FAILED_RX_TIMEOUT"]
        if name == "SEND":
            return self.send(bytes.fromhex(value.partition(":")[2]))
        if name not in self.settings:
            return ["AT_COMMAND_NOT_FOUND"]
        if value == "?":
            return [f"AT+{name}={self.settings[name]}", "OK"]
        self.settings[name] = int(value)
        return ["OK"]

    def send(self, payload):
        if not self.settings["NJS"]:
            return ["AT_NO_NETWORK_JOINED"]
        if len(payload) > self.CAPS[self.settings["BAND"]][self.settings["DR"]]:
            return ["AT_PARAM_ERROR"]
        if self.busy:
            self.busy -= 1
            return ["AT_BUSY_ERROR"]
        self.write(b"OK\r\n")
        return ["+EVT:RX_1:-70:8:UNICAST:1:00", "+EVT:TX_DONE"] if self.radiate(payload) else []


class FakeRockBlock(FakeModem):
    status = 0

    def boot(self):
        self.echo, self.expecting, self.message = True, 0, b""

    def feed(self):
        while True:
            if self.expecting:
                if len(self.buffer) < self.expecting + 2:
                    return
                *data, high, low = self.buffer[: self.expecting + 2]
                del self.buffer[: self.expecting + 2]
                self.expecting, intact = 0, sum(data) & 0xFFFF == high << 8 | low
                self.message = bytes(data) * intact
                self.write(b"\r\n%d\r\n\r\nOK\r\n" % (0 if intact else 2))
            elif (line := self.take_until(b"\r")) is None:
                return
            else:
                self.write((line + b"\r") * self.echo)
                self.obey(line)

    def obey(self, line):
        if found := re.fullmatch(rb"AT\+SBDWB=(\d+)", line):
            assert int(found[1]) <= 340
            self.expecting = int(found[1])
            self.write(b"READY\r\n")
        elif line == b"AT+SBDIX":
            if self.status > 4 or self.radiate(self.message):
                self.write(b"SBDRING\r\n+SBDIX: %d, 7, 0, 0, 0, 0\r\n\r\nOK\r\n" % self.status)
        else:
            self.echo &= line != b"ATE0"
            self.write(b"\r\nOK\r\n" if line in (b"AT", b"ATE0", b"AT&K0") else b"\r\nERROR\r\n")


class FakeMeshtastic(FakeModem):
    region = "US"
    last_packet = None
    texts = ()  # Channel and text.
    keys = (b"\1", bytes(range(16)))  # Of its channels: the published one, and a private one.
    text_s = 0.0

    def boot(self):
        self.configured = False

    def feed(self):
        while (at := self.buffer.find(b"\x94\xc3")) >= 0 and len(self.buffer) >= at + 4:
            end = at + 4 + int.from_bytes(self.buffer[at + 2 : at + 4])
            if len(self.buffer) < end:
                return
            message = mesh_pb2.ToRadio.FromString(bytes(self.buffer[at + 4 : end]))
            del self.buffer[:end]
            if message.want_config_id:
                self.configured = True
                lora = {"use_preset": True, "modem_preset": "SHORT_TURBO", "region": self.region}
                self.say(my_info={"my_node_num": 0x11223344})
                self.say(config={"lora": lora | {"hop_limit": 3}})
                for index, psk in enumerate(self.keys):
                    self.say(channel={"index": index, "role": 2, "settings": {"psk": psk}})
                self.say(config_complete_id=message.want_config_id)
            elif message.HasField("packet"):
                self.last_packet = packet = message.packet
                assert len(packet.decoded.payload) <= 231
                if packet.decoded.portnum == 1:
                    assert len(packet.decoded.payload) <= 200 and packet.hop_limit == 3
                    if time.monotonic() - self.text_s >= 2:  # The firmware's rate limit.
                        self.texts += ((packet.channel, packet.decoded.payload.decode()),)
                        self.text_s = time.monotonic()
                    self.say(queueStatus={"free": 15, "maxlen": 16, "mesh_packet_id": packet.id})
                elif self.radiate(packet.decoded.payload):
                    self.say(queueStatus={"free": 15, "maxlen": 16, "mesh_packet_id": packet.id})
                else:
                    self.say(rebooted=True)

    def say(self, **fields):
        body = mesh_pb2.FromRadio(**fields).SerializeToString()
        self.write(b"\x94\xc3" + len(body).to_bytes(2) + body)

    def hear(self, payload, portnum=256, **more):
        if self.configured:
            packet = {"from": 0x55667788, "to": 0xFFFFFFFF, "id": 7, "rx_rssi": -118, **more}
            self.say(packet=packet | {"decoded": {"portnum": portnum, "payload": payload}})
