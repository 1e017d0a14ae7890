// The exported game through P/Invoke, as Unity and Godot call a native library.

using System;
using System.IO;
using System.Runtime.InteropServices;

// skirmish_World of skirmish.h, member by member.
[StructLayout(LayoutKind.Sequential)]
unsafe struct World
{
    public const int Units = 1000, Players = 3;
    public long UnitCount;
    public fixed sbyte Team[Units];
    public fixed int Position[Units * 2], Velocity[Units * 2], Heading[Units], Health[Units];
    public fixed int Flags[Players * 2];
    public long Tick;
    public ulong RngState, RngIncrement;
}

static unsafe class Game
{
    [DllImport("skirmish", CallingConvention = CallingConvention.Cdecl)]
    static extern int skirmish_step(ref World world, long[] inputs, long[] scratch);

    [DllImport("skirmish", CallingConvention = CallingConvention.Cdecl)]
    static extern int skirmish_World_load(ref World world, byte[] bytes, UIntPtr size);

    [DllImport("skirmish", CallingConvention = CallingConvention.Cdecl)]
    static extern ulong skirmish_World_checksum(ref World world);

    [DllImport("skirmish", CallingConvention = CallingConvention.Cdecl)]
    static extern IntPtr skirmish_error(int status);

    static World world;

    static void Check(int status)
    {
        if (status > 0) throw new Exception(Marshal.PtrToStringAnsi(skirmish_error(status)));
    }

    // The arguments are a snapshot, SKIRMISH_SCRATCH, and the number of ticks.
    static void Main(string[] args)
    {
        byte[] snapshot = File.ReadAllBytes(args[0]);
        long[] scratch = new long[int.Parse(args[1]) / 8], inputs = { 100, 60, 0, 0, 0, 0 };
        Check(skirmish_World_load(ref world, snapshot, (UIntPtr)snapshot.Length));
        while (world.Tick < int.Parse(args[2])) Check(skirmish_step(ref world, inputs, scratch));
        Console.WriteLine(skirmish_World_checksum(ref world));
    }
}
