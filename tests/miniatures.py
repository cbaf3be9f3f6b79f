"""The public benchmarks' layouts in miniature: two synthetic classes, of three clips each."""

import shutil

from support import write_recording

ACTIONS = ("jump", "wave")


def lay_out(name, root, clips):
    """Clips 0 and 1 of each class are trained on, and clip 2 is tested."""

    def put(relative, action, number):
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clips / action / f"person{number}_{action}.mp4", root / relative)

    def write(relative, lines):
        (root / relative).parent.mkdir(parents=True, exist_ok=True)
        with (root / relative).open("a", newline="") as file:
            file.writelines(f"{line}\r\n" for line in lines)

    root.mkdir(parents=True)
    for action, number in ((action, number) for action in ACTIONS for number in range(3)):
        side, index = "test" if number == 2 else "train", ACTIONS.index(action)
        ucf = f"{action}/v_{action}_g0{3 - number}_c01.avi"
        if name == "kth":
            video = f"person{(11, 12, 22)[number]}_{action}_d1"
            put(f"{action}/{video}_uncomp.avi", action, number)
            write("00sequences.txt", [f"{video}\t\tframes\t1-20, 18-40"])
        elif name == "ucf50":
            put(ucf, action, number)
        elif name == "ucf101":
            put(f"UCF-101/{ucf}", action, number)
            write(f"ucfTrainTestlist/{side}list01.txt", [ucf + f" {index + 1}" * (side == "train")])
        elif name == "hmdb51":
            put(f"{action}/a_film_#{number}.avi", action, number)
            write(f"splits/{action}_test_split1.txt", [f"a_film_#{number}.avi {1 + (side == 'test')} "])
        elif name == "yup++":
            put(f"camera_stationary/{action}/{action}_static_cam_{number}.mp4", action, number)
            write("10_90_randsplit_1.txt", [f"{action}_static_cam_{number} static_{side}"])
        elif name == "charades":
            put(f"Charades_v1_480/{action.upper()}{number}.mp4", action, number)
            header = [] if (root / f"Charades_v1_{side}.csv").exists() else ["id,subject,script,actions,length"]
            row = f'{action.upper()}{number},S{number},"A, b.",c00{index} 0.00 9.00{";c002 2.00 1.00" * index},1.4'
            write(f"Charades_v1_{side}.csv", [*header, row])
            write("Charades_v1_classes.txt", [f"c00{number} Doing something"])
        elif name == "ut-interaction":
            put(f"segmented_set1/{3 * index + number}_{3 - number}_{index}.avi", action, number)
        elif name == "mpii" and not index:
            subject = (9, 11, 8)[number]
            video = f"s{subject:02}-d02-cam-002"
            write_recording(root / f"{video}.avi", [("jump", 1), ("wave", 1)], seed=number)
            rows = ["1,25,2,jump", "26,50,3,take \\& wave", "49,50,1, Background activity"]
            write("detectionGroundtruth-1-0.csv", [f"{subject},{video},{row}" for row in rows])
            (root / f"{video}.bb").write_text("".join(f"{frame} 40 10 120 110 1\n" for frame in range(50)))
    return root
