import { attempt, type Client, type CommandInfo, el, form, notify, type Ref } from "../viewer/throng.ts";

/** The page sends these itself. */
const automaticCommands = ["look", "subscribe", "unsubscribe"];
const builtInCommands = ["view_size", "event_budget"];

let selectedCommand: string | undefined;

function listCommands({ game }: Client): CommandInfo[] {
  const available = game.commands.filter(({ name }) => !automaticCommands.includes(name));
  return available.sort((a, b) => Number(builtInCommands.includes(a.name)) - Number(builtInCommands.includes(b.name)));
}

/** Returns the command for a click on the ground: one whose only fields are x and y, preferring the selected one. */
export function findPointCommand(client: Client): string | undefined {
  const candidates = listCommands(client).filter(({ fields }) => String(Object.keys(fields).sort()) === "x,y");
  return (candidates.find(({ name }) => name === selectedCommand) ?? candidates[0])?.name;
}

export function renderCommandPanel(client: Client, selected: Ref): HTMLElement | undefined {
  const commands = listCommands(client);
  const command = commands.find(({ name }) => name === selectedCommand) ?? commands[0];
  if (!command) return undefined;
  const fields = Object.entries(command.fields);
  const selectCommand = ({ target }: Event) => {
    selectedCommand = (target as HTMLSelectElement).value;
  };
  const send = async (values: Record<string, string>) => {
    try {
      const payload = fields.map(([name, type]) => [name, parseField(values[name] ?? "", type, selected)]);
      if (await attempt(client.send(command.name, Object.fromEntries(payload)))) notify(`${command.name}: done.`);
    } catch (error) {
      notify((error as Error).message);
    }
  };
  return el(
    "section",
    { id: "commands", className: "panel", ariaLabel: "Commands" },
    el("h2", {}, "Send a command"),
    el(
      "select",
      { ariaLabel: "Command", onchange: selectCommand },
      commands.map(({ name }) => el("option", { value: name }, name)),
    ),
    form(
      `command-${command.name}`,
      send,
      fields.map(([name, type]) =>
        el(
          "label",
          { className: "row" },
          el("span", {}, name),
          el("input", { name, title: type, placeholder: mayBeRef(type) ? `${selected} (selected)` : type }),
        ),
      ),
      el("button", { className: "primary" }, "Send"),
    ),
  );
}

/** The welcome message describes a ref as a plain uint64. */
function mayBeRef(type: string): boolean {
  return type === "uint64";
}

function parseField(text: string, type: string, selected: Ref): unknown {
  if (type === "string") return text;
  if (text.trim() === "") return mayBeRef(type) ? selected : undefined;
  if (/^\s*-?\d+\s*$/.test(text)) return BigInt(text);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`Write a value of type ${type} as JSON.`);
  }
}
