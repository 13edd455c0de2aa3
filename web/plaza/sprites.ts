import { sprite } from "../viewer/throng.ts";

const [coatCount, skinColours] = [12, ["#f6d2b0", "#dba878", "#a8714a", "#6f4830"]];

export const lookCount = coatCount * skinColours.length;

/** The sprite's feet are at y = 0.8. The variant is the avatar's look. */
export const drawPerson = sprite((g, look) => {
  g.fillStyle = "#0003";
  g.ellipse(0, 0.8, 0.55, 0.18, 0, 0, 2 * Math.PI);
  g.fill();
  Object.assign(g, {
    strokeStyle: "#241c16",
    lineWidth: 0.09,
    fillStyle: `hsl(${(360 / coatCount) * (look % coatCount)} 52% 46%)`,
  });
  g.beginPath();
  g.roundRect(-0.42, -0.22, 0.84, 1.02, [0.42, 0.42, 0.14, 0.14]);
  g.fill();
  g.stroke();
  g.fillStyle = skinColours[Math.floor(look / coatCount)] as string;
  g.beginPath();
  g.arc(0, -0.5, 0.34, 0, 2 * Math.PI);
  g.fill();
  g.stroke();
});

export const drawBooth = sprite((g) => {
  g.fillStyle = "#5b3d22";
  for (const x of [-0.8, 0.72]) g.fillRect(x, -0.6, 0.08, 1.3);
  g.fillStyle = "#96663a";
  g.fillRect(-0.85, 0.42, 1.7, 0.36);
  for (let stripe = 0; stripe < 6; stripe++) {
    g.fillStyle = stripe % 2 ? "#fff6e2" : "#e8590c";
    g.beginPath();
    g.roundRect(-0.96 + 0.32 * stripe, -0.9, 0.32, 0.48, [0, 0, 0.16, 0.16]);
    g.fill();
  }
});

export const drawPennant = sprite((g) => {
  g.fillStyle = "#241c16";
  g.fillRect(-0.06, -1, 0.12, 2);
  g.fillStyle = "#1f7fe0";
  g.fill(new Path2D("M0 -1 L1 -.6 L0 -.2Z"));
});
